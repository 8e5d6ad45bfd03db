"""The peers in stock transformers. Run as: peer_detectors.py JOB.json OUT.csv

The job has the `classes` and the `test` folder. With `labelled`, a list of (path, boxes, class numbers), DETR-R50 is
fine-tuned on those for `seconds`. Without, OWL-ViT detects from the names alone. Both run in bfloat16, which gives DETR
more steps in its time; but their heads stay in float32, whose precision they need.
"""

import csv
import json
import random
import sys
import time
from pathlib import Path

import torch
from PIL import Image
from transformers import DetrForObjectDetection, DetrImageProcessor, OwlViTForObjectDetection, OwlViTProcessor

BATCH = 2


def keep_exact(head):
    forward = torch.autocast("cpu", enabled=False)(head.forward)
    head.forward = lambda *inputs: forward(*(each.float() if each.is_floating_point() else each for each in inputs))


def owlvit(classes):
    processor = OwlViTProcessor.from_pretrained("google/owlvit-base-patch32")
    model = OwlViTForObjectDetection.from_pretrained("google/owlvit-base-patch32").eval()
    keep_exact(model.box_head)
    keep_exact(model.class_head)

    def detect(image):
        outputs = model(
            **processor(text=[[f"a photo of a {name}" for name in classes]], images=image, return_tensors="pt")
        )
        return processor.post_process_grounded_object_detection(outputs, 0.001, [image.size[::-1]])[0]

    return detect


def detr(classes, labelled, seconds):
    # A smaller size than its usual 800 gives three times as many steps in the time.
    size = {"shortest_edge": 480, "longest_edge": 800}
    processor = DetrImageProcessor.from_pretrained("facebook/detr-resnet-50", size=size)
    model = DetrForObjectDetection.from_pretrained(
        "facebook/detr-resnet-50", id2label=dict(enumerate(classes)), ignore_mismatched_sizes=True
    ).train()
    keep_exact(model.bbox_predictor)
    keep_exact(model.class_labels_classifier)
    rates = {"backbone": 1e-5, "class_labels": 1e-3}
    groups = [
        {"params": [each], "lr": next((rate for part, rate in rates.items() if part in name), 1e-4)}
        for name, each in model.named_parameters()
    ]
    optimiser, steps, end = torch.optim.AdamW(groups, weight_decay=1e-4), 0, time.monotonic() + seconds
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda _: min(1, 0.05 + 2 * (end - time.monotonic()) / seconds)
    )
    while time.monotonic() < end:
        images, notes = zip(*map(example, random.sample(labelled, BATCH)), strict=True)
        optimiser.zero_grad()
        with torch.autocast("cpu"):
            loss = model(**processor(images=list(images), annotations=list(notes), return_tensors="pt")).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 0.1)
        optimiser.step()
        schedule.step()
        steps += 1
    print(f"DETR took {steps} steps of {BATCH} images", file=sys.stderr)
    model.eval()

    def detect(image):
        outputs = model(**processor(images=image, return_tensors="pt"))
        return processor.post_process_object_detection(outputs, 0, [image.size[::-1]])[0]

    return detect


def example(labelled):
    path, boxes, numbers = labelled
    image = Image.open(path).convert("RGB")
    if random.random() < 0.5:
        image = image.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
        boxes = [(image.width - x2, y1, image.width - x1, y2) for x1, y1, x2, y2 in boxes]
    notes = [
        {"bbox": [x1, y1, x2 - x1, y2 - y1], "area": (x2 - x1) * (y2 - y1), "category_id": number}
        for (x1, y1, x2, y2), number in zip(boxes, numbers, strict=True)
    ]
    return image, {"image_id": 0, "annotations": notes}


if __name__ == "__main__":
    job = json.loads(Path(sys.argv[1]).read_text())
    random.seed(0)
    torch.manual_seed(0)
    classes = job["classes"]
    detect = detr(classes, job["labelled"], job["seconds"]) if "labelled" in job else owlvit(classes)
    with Path(sys.argv[2]).open("w", newline="") as file, torch.inference_mode(), torch.autocast("cpu"):
        writer = csv.writer(file)
        writer.writerow(["image", "label", "x1", "y1", "x2", "y2", "score"])
        for path in sorted(Path(job["test"]).iterdir()):
            found = detect(Image.open(path).convert("RGB"))
            for box, number, score in zip(*(found[key].tolist() for key in ("boxes", "labels", "scores")), strict=True):
                writer.writerow([path.name, classes[number], *box, score])
