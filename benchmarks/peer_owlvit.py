"""OWL-ViT alone, in stock transformers and float32. Run as: peer_owlvit.py FOLDER NAME

Prints the seconds spent on the images, leaving out imports and loading.
"""

import sys
import time
from pathlib import Path

import torch
from PIL import Image
from transformers import OwlViTForObjectDetection, OwlViTProcessor

folder, name = sys.argv[1:]
processor = OwlViTProcessor.from_pretrained("google/owlvit-base-patch32")
model = OwlViTForObjectDetection.from_pretrained("google/owlvit-base-patch32").eval()

start = time.perf_counter()
with torch.inference_mode():
    for path in sorted(Path(folder).iterdir()):
        image = Image.open(path).convert("RGB")
        outputs = model(**processor(text=[[f"a photo of a {name}"]], images=image, return_tensors="pt"))
        processor.post_process_grounded_object_detection(outputs, target_sizes=[image.size[::-1]])
print(time.perf_counter() - start)
