"""A strict stand-in for DataHub Core 1.0 to 1.7, with the server's awkward habits.

The server uses nothing of downwind: its entities, aspects and edges come from the schemas in the official client.
"""

from tests.support.datahub.server import Hub, datahub

__all__ = ["Hub", "datahub"]
