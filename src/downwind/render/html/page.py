"""One HTML file that needs no network."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from hashlib import sha256

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from downwind.render.content.safety import printable, without_commands
from downwind.render.html.layout import BOX_HEIGHT
from downwind.support.words import count


def page(package: str, name: str, names: Mapping[str, object]) -> str:
    """From the template, the styles and the script of that `name` in a package, after those that all pages share."""
    loader = ChoiceLoader([PackageLoader(package, ""), PackageLoader(__package__, "")])
    environment = Environment(
        loader=loader,
        autoescape=True,
        finalize=_printable,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )

    def joined(files: Sequence[str]) -> str:
        return "\n".join(loader.get_source(environment, file)[0] for file in files)

    script = joined(["picture.js", f"{name}.js"])
    environment.globals |= {"count": count, "BOX_HEIGHT": BOX_HEIGHT, **names}
    text = environment.get_template(f"{name}.html.jinja").render(
        style=Markup(joined(["page.css", f"{name}.css"])),
        script=Markup(script),
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )
    # In ASCII, the file is the same whatever the encoding of the console that it passed through.
    return without_commands(text).encode("ascii", "xmlcharrefreplace").decode() + "\n"


def _printable(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value
