"""A WSGI application that does ten rounds for each request."""
import work


def application(environment, start_response):
    work.rounds(10)
    start_response("200 OK", [("Content-Length", "2")])
    return [b"ok"]
