"""Write reference.npz: what transformers makes of scene.png. Needs the `peers` extra."""

from pathlib import Path

import numpy as np
import torch
from PIL import Image
from transformers import AutoImageProcessor, Dinov2Model, OwlViTForObjectDetection, OwlViTProcessor

HERE = Path(__file__).parent
TEXTS = ["a photo of a ladybug", "Café's  NG-37 scratch"]
EVERY = 48  # rows are sampled, to keep the file small

scene = Image.open(HERE / "scene.png")
with torch.inference_mode():
    name = "google/owlvit-base-patch32"
    pixels = scene.resize((768, 768), Image.Resampling.BICUBIC)
    inputs = OwlViTProcessor.from_pretrained(name)(text=[TEXTS], images=pixels, return_tensors="pt")
    owl = OwlViTForObjectDetection.from_pretrained(name)(**inputs)

    name = "facebook/dinov2-small"
    pixels = scene.resize((336, 336), Image.Resampling.BICUBIC)
    processor = AutoImageProcessor.from_pretrained(name, do_resize=False, do_center_crop=False)
    tokens = Dinov2Model.from_pretrained(name)(**processor(pixels, return_tensors="pt")).last_hidden_state[0]

np.savez_compressed(
    HERE / "reference.npz",
    texts=TEXTS,
    text_embeddings=owl.text_embeds[0],
    centre_size=owl.pred_boxes[0],
    logits=owl.logits[0],
    embeddings=torch.nn.functional.normalize(owl.class_embeds[0, ::EVERY]),
    whole=tokens[0],
    cells=tokens[1::EVERY],
)
