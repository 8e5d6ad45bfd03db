"""The one place where videos are decoded."""

import math
import os
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from boxhound.errors import UnreadableImageError

SUFFIXES = frozenset((".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".wmv"))
MAX_PIXELS = 40_000_000


class Frame(NamedTuple):
    pixels: NDArray[np.uint8]  # upright RGB
    number: int  # from 0
    seconds: float


def is_video(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def read_frames(path: Path, every: float = 0) -> Iterator[Frame]:
    """One for each `every` seconds, or all."""
    cv2, video = _opened(path)
    try:
        due, number = 0.0, 0
        for number in count():
            if not video.grab():
                break
            if (seconds := video.get(cv2.CAP_PROP_POS_MSEC) / 1000) >= due - 1e-6 and (frame := video.retrieve())[0]:
                due = (math.floor(seconds / every + 1e-6) + 1) * every if every else 0
                yield Frame(cv2.cvtColor(frame[1], cv2.COLOR_BGR2RGB), number, round(seconds, 3))
        if not number:
            raise UnreadableImageError("it is not a video in a known format")
    finally:
        video.release()


def count_frames(path: Path, every: float = 0) -> int:
    """About as many as `read_frames` gives."""
    try:
        cv2, video = _opened(path)
    except UnreadableImageError:
        return 1
    frames, rate = video.get(cv2.CAP_PROP_FRAME_COUNT), video.get(cv2.CAP_PROP_FPS)
    return math.ceil(min(frames / max(rate * every, 1), 1e9)) if frames > 0 else 1


def _opened(path: Path) -> tuple[Any, Any]:
    for name, value in (("OPENCV_LOG_LEVEL", "OFF"), ("OPENCV_FFMPEG_LOGLEVEL", "-8")):
        os.environ.setdefault(name, value)
    import cv2

    video = cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG)  # a relative name could pass for a protocol
    if video.get(cv2.CAP_PROP_FRAME_WIDTH) * video.get(cv2.CAP_PROP_FRAME_HEIGHT) > MAX_PIXELS:
        raise UnreadableImageError(f"its frames are over the limit of {MAX_PIXELS // 10**6} megapixels")
    return cv2, video
