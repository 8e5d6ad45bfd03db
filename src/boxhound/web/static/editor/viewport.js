// Where the image sits on the stage: zoom and pan.

import { clamp } from "./geometry.js";

const MARGIN = 16;
const MOST_ZOOM = 40; // screen pixels to an image pixel

export class Viewport {
  scale = 1;
  x = 0;
  y = 0;
  zoomed = false;
  image = { width: 1, height: 1 };

  constructor(stage) {
    this.stage = stage;
  }

  get fitting() {
    const [width, height] = [this.stage.clientWidth, this.stage.clientHeight].map((side) =>
      Math.max(1, side - 2 * MARGIN),
    );
    return Math.min(width / this.image.width, height / this.image.height, MOST_ZOOM);
  }

  fit(image = this.image) {
    this.image = image;
    this.scale = this.fitting;
    this.x = (this.stage.clientWidth - image.width * this.scale) / 2;
    this.y = (this.stage.clientHeight - image.height * this.scale) / 2;
    this.zoomed = false;
  }

  /** Zoom, keeping still the stage point `at`. */
  zoom(factor, at = { x: this.stage.clientWidth / 2, y: this.stage.clientHeight / 2 }) {
    const scale = Math.min(this.scale * factor, MOST_ZOOM);
    if (scale <= this.fitting * 1.001) return this.fit();
    const fixed = this.toImage(at);
    this.scale = scale;
    this.pan(at.x - fixed.x * scale - this.x, at.y - fixed.y * scale - this.y);
  }

  pan(dx, dy) {
    // Some of the image always stays at the middle of the stage.
    const [x, y] = [this.stage.clientWidth / 2, this.stage.clientHeight / 2];
    this.x = clamp(this.x + dx, x - this.image.width * this.scale, x);
    this.y = clamp(this.y + dy, y - this.image.height * this.scale, y);
    this.zoomed = true;
  }

  onStage({ clientX, clientY }) {
    const { left, top } = this.stage.getBoundingClientRect();
    return { x: clientX - left, y: clientY - top };
  }

  toImage({ x, y }) {
    return { x: (x - this.x) / this.scale, y: (y - this.y) / this.scale };
  }

  toStage({ x, y }) {
    return { x: x * this.scale + this.x, y: y * this.scale + this.y };
  }

  inside({ x, y }) {
    return { x: clamp(x, 0, this.image.width), y: clamp(y, 0, this.image.height) };
  }
}
