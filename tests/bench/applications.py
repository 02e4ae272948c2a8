"""Workloads that are real applications. Like those of workloads.py, each returns its step.

Django, SymPy and pytest are pure Python, so one copy serves every interpreter. harness.py installs
it, and names its folder in $APPLICATIONS.
"""
import asyncio
import contextlib
import io
import json
import os
import sys
import tempfile
import types
from pathlib import Path


def with_packages(make):
    """The first step imports most of an application. Its bytecode is cached, for the next start."""
    def prepared():
        sys.path.append(os.environ["APPLICATIONS"])
        sys.dont_write_bytecode = False
        work = make()
        work()
        sys.dont_write_bytecode = True
        return work
    prepared.__name__ = make.__name__
    return prepared


PAGE = """<h1>{{ customer.name|title }}</h1><table>{% for order in orders %}
<tr class="{% cycle 'odd' 'even' %}"><td><a href="{% url 'orders' order.customer_id %}">
{{ order.customer.name }}</a><td>{{ order.item|truncatechars:12 }}
<td>{% if order.price > 20 %}{{ order.price|floatformat:2 }}{% else %}free{% endif %}
{% endfor %}</table>{{ total }}"""


def shop_models():
    from django.db import connection, models

    class Customer(models.Model):
        name = models.CharField(max_length=40)
        Meta = type("Meta", (), {"app_label": "shop"})

    class Order(models.Model):
        customer = models.ForeignKey(Customer, models.CASCADE)
        item = models.CharField(max_length=40)
        price = models.FloatField()
        Meta = type("Meta", (), {"app_label": "shop"})

    with connection.schema_editor() as editor:
        editor.create_model(Customer)
        editor.create_model(Order)
    customers = [Customer.objects.create(name=f"customer {number}") for number in range(10)]
    Order.objects.bulk_create(Order(customer=customers[number % 10], price=number / 3,
                                    item=f"item <{number}> of many") for number in range(200))
    return Customer, Order


@with_packages
def django():
    """Requests through the middleware to a view with three queries of SQLite and a template."""
    from django import conf, setup, shortcuts, test, urls
    from django.db.models import Sum

    routes = sys.modules["shop_urls"] = types.ModuleType("shop_urls")
    conf.settings.configure(
        ROOT_URLCONF="shop_urls", ALLOWED_HOSTS=["testserver"], SECRET_KEY="benchmark",
        USE_TZ=False, TIME_ZONE=None,
        DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}},
        MIDDLEWARE=[f"django.middleware.{name}Middleware"
                    for name in ("security.Security", "common.Common", "csrf.CsrfView")],
        TEMPLATES=[{"BACKEND": "django.template.backends.django.DjangoTemplates", "OPTIONS": {
            "loaders": [("django.template.loaders.cached.Loader",
                         [("django.template.loaders.locmem.Loader", {"page": PAGE})])]}}])
    setup()
    Customer, Order = shop_models()

    def view(request, number):
        orders = Order.objects.filter(customer=number).select_related("customer").order_by("-price")
        return shortcuts.render(request, "page", {
            "customer": Customer.objects.get(pk=number), "orders": orders,
            **orders.aggregate(total=Sum("price"))})

    routes.urlpatterns = [urls.path("orders/<int:number>/", view, name="orders")]
    client = test.Client()

    def work():
        for number in range(1, 5):
            assert client.get(f"/orders/{number}/").content.count(b"<tr") == 20
    return work


async def read_message(reader):
    from http.client import parse_headers
    head = io.BytesIO(await reader.readuntil(b"\r\n\r\n"))
    head.readline()
    return json.loads(await reader.readexactly(int(parse_headers(head)["Content-Length"])))


async def write_message(writer, first_line, value):
    body = json.dumps(value)
    writer.write(f"{first_line}\r\nContent-Type: application/json\r\n"
                 f"Content-Length: {len(body)}\r\n\r\n{body}".encode())
    await writer.drain()


def server():
    """An asyncio server that answers JSON over HTTP, with its eight clients, on loopback."""
    async def answer(reader, writer):
        with contextlib.closing(writer), contextlib.suppress(asyncio.IncompleteReadError):
            while True:
                prices = await asyncio.wait_for(read_message(reader), 60)
                await write_message(writer, "HTTP/1.1 200 OK", {"total": sum(prices)})

    async def ask(address):
        reader, writer = await asyncio.open_connection(*address)
        for count in range(12):
            await write_message(writer, "POST /total HTTP/1.1", [2] * count)
            assert await read_message(reader) == {"total": 2 * count}
        writer.close()
        await writer.wait_closed()

    async def clients():
        await asyncio.gather(*(ask(listener.sockets[0].getsockname()) for _ in range(8)))

    loop = asyncio.new_event_loop()
    listener = loop.run_until_complete(asyncio.start_server(answer, "127.0.0.1", 0))
    return lambda: loop.run_until_complete(clients())


@with_packages
def sympy():
    """Algebra and calculus, with nothing remembered from the step before."""
    os.environ.update(SYMPY_GROUND_TYPES="python", MPMATH_NOGMPY="1")
    import sympy as sp
    x, y = sp.symbols("x y")

    def work():
        sp.core.cache.clear_cache()
        assert sp.factor(sp.expand((x + 2 * y + 1) ** 4)) == (x + 2 * y + 1) ** 4
        assert sp.diff(sp.sin(x) * sp.exp(x * y), x, 2).subs(x, 0) == 2 * y
        assert sp.solve(x**2 - 5 * x + 6, x) == [2, 3]
    return work


TESTS = """
import pytest

@pytest.fixture
def basket():
    items = {"tea": 3, "rice": 5}
    yield items
    items.clear()

@pytest.mark.parametrize("price", range(24))
def test_total(basket, price):
    basket["salt"] = price
    assert sum(basket.values()) == 8 + price

def test_missing(basket):
    with pytest.raises(KeyError, match="milk"):
        basket["milk"]
"""


@with_packages
def pytest():
    """A whole run of 25 tests: collecting, rewriting, fixtures and the report."""
    from pytest import main
    folder = tempfile.TemporaryDirectory()
    Path(folder.name, "test_basket.py").write_text(TESTS)
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"

    def work():
        sys.modules.pop("test_basket", None)
        # The plugin that is left out ends each run with collections, which would hide our cost.
        with contextlib.redirect_stdout(io.StringIO()) as report:
            main(["-q", "--capture=sys", "-pno:cacheprovider", "-pno:faulthandler",
                  "-pno:unraisableexception", folder.name])
        assert "25 passed" in report.getvalue(), report.getvalue()
    return work
