"""A WSGI application of the usual kind: it parses a query, builds objects and renders JSON."""
import json
import time
from urllib.parse import parse_qs


class Item:
    def __init__(self, number):
        self.name = f"item {number}"
        self.price = number * 37 % 1000
        self.tags = [tag for tag in ("new", "sale", "rare") if number % len(tag)]

    def summary(self):
        return {"name": self.name.title(), "price": self.price / 100, "tags": self.tags}


def handler(query):
    if "nap" in query:
        time.sleep(float(query["nap"][0]))
    items = sorted(map(Item, range(100)), key=lambda item: item.price)
    return json.dumps([item.summary() for item in items]).encode()


def application(environment, start_response):
    body = handler(parse_qs(environment["QUERY_STRING"]))
    start_response("200 OK", [("Content-Length", str(len(body)))])
    return [body]
