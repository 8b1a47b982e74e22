"""The calls of the API, a module for each service. Each is written once, and serves both clients."""
