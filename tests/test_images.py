import io
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import save_plain

from boxhound import BoxhoundError, images
from boxhound.images import find_images, load_image, portable_file, relative_names, to_jpeg

# What a camera stores for each EXIF orientation, given the upright picture.
TURN = Image.Transpose
STORED = {2: TURN.FLIP_LEFT_RIGHT, 3: TURN.ROTATE_180, 4: TURN.FLIP_TOP_BOTTOM, 5: TURN.TRANSPOSE, 6: TURN.ROTATE_90}
STORED |= {7: TURN.TRANSVERSE, 8: TURN.ROTATE_270}


def saved(image, format="PNG", **options):
    image.save(out := io.BytesIO(), format, **options)
    return out.getvalue()


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF"])
@pytest.mark.parametrize("orientation", STORED)
def test_images_come_out_upright(orientation, format):
    upright = Image.new("RGB", (640, 320))
    upright.paste("white", (0, 0, 160, 160))
    exif = Image.Exif()
    exif[0x0112] = orientation
    picture = load_image(saved(upright.transpose(STORED[orientation]), format, exif=exif), least_side=80)
    assert (picture.width, picture.height) == (640, 320)
    assert np.abs(np.asarray(picture.pixels.resize((8, 4)), int) - np.asarray(upright.resize((8, 4)))).max() < 25


@pytest.mark.parametrize("mode", ["L", "P", "LA", "RGBA", "CMYK", "I;16"])
def test_every_mode_keeps_its_tones(mode):
    ramp = np.tile(np.arange(0, 256, 5, dtype=np.uint8)[:40], (4, 1))
    image = Image.fromarray(ramp.astype(np.uint16) * 257) if mode == "I;16" else Image.fromarray(ramp).convert(mode)
    pixels = load_image(saved(image, "TIFF")).pixels
    assert pixels.mode == "RGB"
    assert np.abs(np.asarray(pixels, int) - ramp[:, :, None]).max() <= 1


@pytest.mark.parametrize("values", [np.array([[7000, 7400, 8000]], np.uint16), np.array([[-1, -0.2, 1]], np.float32)])
def test_a_sensors_narrow_range_is_stretched(values):
    assert np.asarray(load_image(saved(Image.fromarray(values), "TIFF")).pixels)[0, :, 0].tolist() == [0, 102, 255]


def test_transparency_shows_white():
    assert load_image(saved(Image.new("RGBA", (2, 2)))).pixels.getpixel((0, 0)) == (255, 255, 255)


def test_the_browsers_copy_has_no_metadata():
    exif = Image.Exif()
    exif[0x010F] = "a secret camera"
    assert b"secret" not in to_jpeg(saved(Image.new("RGB", (9, 9)), "JPEG", exif=exif, comment="secret"), 100)


def test_unreadable_images_name_the_cause(monkeypatch, tmp_path):
    whole = saved(Image.effect_noise((200, 200), 50), "JPEG")
    for source, cause in [(b"<html>", "not an image"), (whole[:900], "truncated"), (tmp_path / "no.jpg", "no such")]:
        with pytest.raises(BoxhoundError, match=cause):
            load_image(source)
    monkeypatch.setattr(images, "MAX_PIXELS", 100)
    with pytest.raises(BoxhoundError, match="megapixels"):
        load_image(whole)


def test_folders_are_searched_once_without_hidden_files(tmp_path):
    wanted = [save_plain(tmp_path / name) for name in ("A é.JPG", "inner/b.png")]
    for name in ("._c.jpg", ".thumbs/d.jpg", "cache/e.png"):
        save_plain(tmp_path / name)
    (tmp_path / "cache/CACHEDIR.TAG").touch()
    (tmp_path / "inner/loop").symlink_to(tmp_path)
    assert find_images([tmp_path, wanted[0]]) == wanted
    assert relative_names(wanted) == ["A é.JPG", "inner/b.png"]
    assert relative_names(wanted[1:]) == ["b.png"]


def test_the_capture_time_is_read():
    exif = Image.Exif()
    exif.get_ifd(0x8769).update({0x9003: "2026:05:04 03:02:01", 0x9011: "+02:00"})
    assert load_image(saved(Image.new("RGB", (9, 9)), "JPEG", exif=exif)).taken == "2026-05-04T03:02:01+02:00"
    exif.get_ifd(0x8769)[0x9003] = "0000:00:00 00:00:00"
    assert load_image(saved(Image.new("RGB", (9, 9)), "JPEG", exif=exif)).taken == ""


def test_heic_comes_out_upright_and_without_its_metadata():
    content = (Path(__file__).parent / "reference/on-its-side.heic").read_bytes()
    pixels, (exported, suffix) = load_image(content).pixels, portable_file(content, ".HEIC")
    assert pixels.size == (96, 64) and min(pixels.getpixel((9, 9))) > 240 > max(pixels.getpixel((80, 9)))
    assert b"secret" in content and b"secret" not in to_jpeg(content, 100) + exported and suffix == ".jpg"
