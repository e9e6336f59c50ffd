"""Short ways to run the reader on a few files, and to say what it found."""

from downwind.mlcode import find_models
from downwind.repository.folders import Folder
from tests.support.repos import write


def models_in(folder, files, **options):
    return {model.name: model for model in find_models(Folder(write(folder, files), ""), **options).models}


def reads(model):
    return [(read.role, read.table or " ".join(read.query.split())) for read in model.reads]


def places(sites):
    return {name: str(site) for name, site in sites.items()}
