"""The four search APIs, with their caps, their reply shapes and their ways of failing."""

import math
import re
from datetime import UTC, datetime
from typing import NamedTuple

PATHS = {
    "commons": "/w/api.php",
    "openverse": "/v1/images/",
    "flickr": "/services/rest/",
    "inaturalist": "/v1/observations",
}
FLICKR_KEY = "5ec7e75ec7e75ec7e7"

_FLICKR_IDS = {"by": 4, "by-sa": 12, "by-nc": 2, "by-nd": 13, "cc0": 9}


class Photo(NamedTuple):
    key: str
    licence: str = "by"
    uploaded: int = 1_600_000_000
    title: str = "A photo"
    author: str = "Ann"

    @property
    def day(self):
        return f"{datetime.fromtimestamp(self.uploaded, UTC):%Y-%m-%d}"


def commons(web, query):
    search, offset = query["gsrsearch"], int(query.get("gsroffset", 0))
    if offset >= 10_000:
        return ({"error": {"code": "cirrussearch-offset-too-large", "info": "Too deep"}},)
    dates = dict(re.findall(r"creationdate:([<>])=(\S+)", search))
    found = web.photos("commons", re.sub(r" \w+:\S+", "", search))
    found = [each for each in found if dates.get(">", "0") <= each.day <= dates.get("<", "9")] if dates else found
    limit = min(50, int(query["gsrlimit"]))

    def page(index, photo):
        name = "CC0" if photo.licence == "cc0" else f"CC {photo.licence.upper()} 4.0"
        artist = f'<a href="//example.org/u">{photo.author.replace("&", "&amp;").replace("<", "&lt;")}</a>'
        info = {
            "url": f"{web.url}/originals/{photo.key}.jpg",
            "thumburl": f"{web.url}/images/{photo.key}.jpg?utm_source=commons",
            "descriptionurl": f"{web.url}/page/{photo.key}",
            "extmetadata": {"Artist": {"value": artist}, "LicenseShortName": {"value": name}},
        }
        return {"ns": 6, "title": f"File:{photo.title}", "index": index, "imageinfo": [info]}

    pages = [page(*each) for each in enumerate(found[offset : offset + limit], offset + 1)][::-1]
    more = {"continue": {"gsroffset": offset + limit, "continue": "gsroffset||"}} if found[offset + limit :] else {}
    return (more | ({"query": {"pages": pages}} if pages else {}),)


def openverse(web, query):
    size, page = int(query["page_size"]), int(query["page"])
    if size > 20 or size * page > 240:
        return {"detail": "Too deep"}, 401
    found = [each for each in web.photos("openverse", query["q"]) if each.licence in query["license"].split(",")][:240]
    results = [
        {
            "title": photo.title,
            "url": f"{web.url}/images/{photo.key}.jpg",
            "width": None,
            "license": photo.licence,
            "license_version": "2.0",
            "creator": photo.author,
            "foreign_landing_url": f"{web.url}/page/{photo.key}",
        }
        for photo in found[size * (page - 1) : size * page]
    ]
    return ({"result_count": len(found), "page_count": math.ceil(len(found) / size), "results": results},)


def flickr(web, query):
    if query.get("nojsoncallback") != "1":
        return (b"jsonFlickrApi({})",)
    if query["api_key"] != FLICKR_KEY:
        return ({"stat": "fail", "code": 100, "message": f"Invalid API Key ({query['api_key']})"},)
    first, last, size = (int(query[name]) for name in ("min_upload_date", "max_upload_date", "per_page"))
    found = [
        each
        for each in web.photos("flickr", query["text"])
        if first <= each.uploaded <= last and str(_FLICKR_IDS[each.licence]) in query["license"].split(",")
    ]
    start = size * (int(query["page"]) - 1) % 4000  # past the cap, pages repeat
    photos = [
        {
            "id": photo.key,
            "owner": "12@N00",
            "title": photo.title,
            "ownername": photo.author,
            "license": (str, int)[at % 2](_FLICKR_IDS[photo.licence]),
            ("url_l", "url_z")[at % 2]: f"{web.url}/images/{photo.key}.jpg",
        }
        for at, photo in enumerate(found[start : start + size])
    ]
    return (
        {"stat": "ok", "photos": {"pages": math.ceil(len(found) / size), "total": str(len(found)), "photo": photos}},
    )


def inaturalist(web, query):
    def photo(key, licence):
        return {
            "id": key,
            "license_code": licence,
            "attribution": "(c) Ann",
            "url": f"{web.url}/photos/{key}/square.jpg",
        }

    hidden = {"id": 1, "license_code": "cc0", "url": f"{web.url}/assets/placeholder.png"}
    results = [
        {
            "id": number,
            "uri": f"{web.url}/page/{each.key}",
            "photos": [hidden, photo("closed", None), photo(each.key, code)],
        }
        for number, each in enumerate(web.photos("inaturalist", query["taxon_name"]), 1)
        if (code := "cc0" if each.licence == "cc0" else f"cc-{each.licence}") in query["photo_license"].split(",")
        and number > int(query["id_above"])
        and query.get("created_d1", "0") <= each.day <= query.get("created_d2", "9")
    ]
    return ({"results": results[: min(200, int(query["per_page"]))]},)
