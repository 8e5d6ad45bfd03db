"""The one place where images are found and decoded."""

import io
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import chain, takewhile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pi_heif
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from boxhound.errors import BoxhoundError, TooLargeError, UnreadableImageError

pi_heif.register_heif_opener()

ImageSource = str | os.PathLike[str] | bytes | Image.Image | NDArray[Any]

MAX_BYTES = 500_000_000
MAX_PIXELS = 170_000_000

# Listed, because Pillow hands some other formats to outside programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "PPM", "JPEG2000", "AVIF", "HEIF")
SUFFIXES = frozenset(
    ".jpg .jpeg .jpe .jfif .png .webp .tif .tiff .bmp .gif .ppm .pgm .pbm .jp2 .avif .heic .heif".split()  # noqa: SIM905
)
_PORTABLE = {"JPEG": (".jpg", ".jpeg"), "MPO": (".jpg", ".jpeg"), "PNG": (".png",)}


class Picture(NamedTuple):
    """Upright 8-bit RGB `pixels`, which may be a reduced copy of an image of `width` by `height`."""

    pixels: Image.Image
    width: int
    height: int
    format: str = ""  # Pillow's name for it
    taken: str = ""  # by the camera's clock, in ISO 8601


def find_images(paths: Iterable[str | os.PathLike[str]], suffixes: frozenset[str] = SUFFIXES) -> list[Path]:
    """The files named, and the images in and below the folders named, each once."""
    return list(dict.fromkeys(walk_images(paths, suffixes)))


def walk_images(paths: Iterable[str | os.PathLike[str]], suffixes: frozenset[str] = SUFFIXES) -> Iterator[Path]:
    """As `find_images`, with repeats. It refuses at once, but lists only as it is read."""
    given = [Path(path).expanduser() for path in paths]
    for path in given:
        if not path.exists():
            raise BoxhoundError(f"There is no file or folder at {path}. Check the path.")
    found = chain.from_iterable(_walk(path, suffixes) if path.is_dir() else [path] for path in given)
    if (first := next(found, None)) is None:
        where = ", ".join(map(str, given)) or "the empty list given"
        raise BoxhoundError(f"No images in {where}. Name a folder that holds JPEG, PNG, WebP, TIFF or HEIC files.")
    return chain([first], found)


def _walk(top: Path, suffixes: frozenset[str]) -> Iterator[Path]:
    seen: set[Path] = set()
    for folder, folders, files in os.walk(top, followlinks=True):
        real = Path(folder).resolve()
        if real in seen:  # a link back up the tree
            folders.clear()
            continue
        seen.add(real)
        here = Path(folder)
        folders[:] = sorted(f for f in folders if _is_shown(here / f))
        yield from (here / f for f in sorted(files) if f[0] != "." and f[f.rfind(".") :].lower() in suffixes)


def subfolders(folder: Path) -> list[Path]:
    return sorted(each for each in folder.iterdir() if each.is_dir() and _is_shown(each))


def _is_shown(folder: Path) -> bool:
    """Hidden entries are thumbnails and resource forks; a tagged cache holds a project's own plots."""
    return not (folder.name.startswith((".", "__MACOSX")) or (folder / "CACHEDIR.TAG").is_file())


def relative_names(files: Sequence[Path]) -> list[str]:
    """Each file's path from the deepest folder that holds them all, so that equal names stay apart."""
    parts = [Path(os.path.abspath(file)).parts for file in files]  # noqa: PTH100 (links keep their own names)
    levels = zip(*(each[:-1] for each in parts), strict=False)
    shared = len(list(takewhile(lambda level: len(set(level)) == 1, levels)))
    return ["/".join(each[shared:]).replace(":\\", "") for each in parts]


def read_bytes(path: str | os.PathLike[str]) -> bytes:
    file = Path(path)
    try:
        if not file.is_file():
            raise UnreadableImageError("there is no such file")
        if file.stat().st_size > MAX_BYTES:
            raise UnreadableImageError(f"it is over the limit of {MAX_BYTES // 10**6} MB")
        return file.read_bytes()
    except OSError as error:
        raise UnreadableImageError(error.strerror or str(error)) from error


@contextmanager
def naming(source: ImageSource) -> Iterator[None]:
    """Say which image it was that could not be read."""
    try:
        yield
    except UnreadableImageError as error:
        name = source if isinstance(source, str | os.PathLike) else "the image"
        raise type(error)(f"Could not read {name}: {error}.") from error


@contextmanager
def opened_image(source: ImageSource, max_pixels: int | None = None) -> Iterator[Image.Image]:
    """Not yet decoded, in its own mode. Whatever goes wrong in the block is put down to the image."""
    max_pixels = max_pixels or MAX_PIXELS
    if isinstance(source, str | os.PathLike):
        source = read_bytes(source)
    try:
        if isinstance(source, bytes):
            image: Image.Image = Image.open(io.BytesIO(source), formats=_FORMATS)
        else:
            image = source.copy() if isinstance(source, Image.Image) else Image.fromarray(source)
        if image.width * image.height > max_pixels:
            raise Image.DecompressionBombError
        yield image
    except Image.DecompressionBombError as error:
        raise TooLargeError(f"it is over the limit of {max_pixels // 10**6} megapixels") from error
    except UnidentifiedImageError as error:
        raise UnreadableImageError("it is not an image in a known format") from error
    except Exception as error:  # decoders raise all kinds on damaged files
        raise UnreadableImageError(f"it could not be decoded ({error})") from error


def load_image(source: ImageSource, least_side: int | None = None, max_pixels: int | None = None) -> Picture:
    """Decode any mode or bit depth. Given `least_side`, a large JPEG is decoded at a fraction, no smaller than that."""
    with opened_image(source, max_pixels) as image:
        width, height = image.size
        if least_side:
            image.draft(None, (least_side, least_side))
        image.load()
        if image.format == "TIFF":  # Pillow turns these itself
            width, height = image.size
        exif = image.getexif()
        orientation, taken = exif.get(ExifTags.Base.Orientation, 1), _taken(exif)
        ImageOps.exif_transpose(image, in_place=True)
        if orientation in (5, 6, 7, 8):
            width, height = height, width
        return Picture(_to_rgb(image), width, height, image.format or "", taken)


def _taken(exif: Image.Exif) -> str:
    with suppress(Exception):  # damaged metadata changes no pixel
        tags = exif.get_ifd(ExifTags.IFD.Exif)
        stamp, zone = (
            tags.get(ExifTags.Base.DateTimeOriginal) or exif[ExifTags.Base.DateTime],
            ExifTags.Base.OffsetTimeOriginal,
        )
        offset = re.match(r"[+-]\d\d:\d\d", str(tags.get(zone)))
        return datetime(*map(int, re.findall(r"\d+", stamp)[:6])).isoformat() + (offset[0] if offset else "")  # type: ignore[arg-type]
    return ""


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode == "F" or image.mode.startswith("I"):
        values = np.nan_to_num(np.asarray(image, np.float32), posinf=0, neginf=0)
        low, high = float(values.min()), float(values.max())
        # Sensors often use a sliver of the 16 bits, which would come out as one flat grey.
        if image.mode != "F" and low >= 0 and high <= 65535 and (high - low >= 4096 or high == low):
            low, high = 0, 65535
        image = Image.fromarray(np.rint((values - low) * (255 / (high - low or 1))).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def within(size: tuple[int, int], side: float) -> tuple[int, int]:
    """A size, reduced if its longer side is over `side`."""
    width, height = (max(1, round(each * min(1, side / max(size)))) for each in size)
    return width, height


def to_jpeg(source: ImageSource, longest_side: int) -> bytes:
    """What the detector sees, for a browser: upright, and with no metadata."""
    pixels = load_image(source, least_side=longest_side).pixels
    pixels.thumbnail((longest_side, longest_side))
    pixels.info.clear()
    out = io.BytesIO()
    pixels.save(out, "JPEG", quality=92, subsampling=0)
    return out.getvalue()


def orientation_of(source: ImageSource) -> int:
    with naming(source), opened_image(source) as image:
        return image.getexif().get(ExifTags.Base.Orientation, 1)


def portable_file(content: bytes, suffix: str) -> tuple[bytes, str]:
    """A file and its suffix, in a form that any tool reads as we do. Many ignore an EXIF rotation, or clip 16 bits."""
    with opened_image(content) as image:
        format, plain = image.format, image.mode in ("RGB", "L") and not image.has_transparency_data
        plain = plain and format in _PORTABLE and image.getexif().get(ExifTags.Base.Orientation) not in range(2, 9)
    fitting = _PORTABLE.get(format or "", ())
    if plain and fitting:
        return content, suffix if suffix.lower() in fitting else fitting[0]
    pixels, lossy = load_image(content).pixels, format in ("JPEG", "MPO", "HEIF", "AVIF", "WEBP")
    pixels.info.clear()
    pixels.save(out := io.BytesIO(), "JPEG" if lossy else "PNG", quality=95, subsampling=0, compress_level=3)
    fitting = _PORTABLE["JPEG" if lossy else "PNG"]
    return out.getvalue(), suffix if suffix.lower() in fitting else fitting[0]
