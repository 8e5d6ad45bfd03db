"""The services that are searched for images."""

from boxhound.gather.sources.base import Source
from boxhound.gather.sources.commons import Commons
from boxhound.gather.sources.flickr import Flickr
from boxhound.gather.sources.inaturalist import INaturalist
from boxhound.gather.sources.openverse import Openverse

SOURCES: dict[str, Source] = {each.name: each for each in (Commons(), Openverse(), Flickr(), INaturalist())}
