"""Prints the OpenAPI document, with no server running."""

import json

from followspot.server.app import Service
from followspot.server.settings import ServerSettings

if __name__ == "__main__":
    print(json.dumps(Service(ServerSettings.model_construct()).app.openapi(), indent=2))
