"""A tool for each operation of an OpenAPI 3.0, 3.1 or Swagger 2.0 document."""

from toolcrib.connectors.openapi.connector import OpenApiConnector

__all__ = ["OpenApiConnector"]
