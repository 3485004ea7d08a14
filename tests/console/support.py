"""Finding things on a page as a person would, and the console without a browser."""

import re

import requests


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def link(scope, name):
    return scope.get_by_role("link", name=name)


def field(scope, name):
    """Once no dialog covers it and its form is not being sent: `fill` waits for neither."""
    found = scope.get_by_label(re.compile(rf"^\s*{re.escape(name)}")).filter(visible=True)
    reachable = ":is(dialog[open] *, body:not(:has(dialog[open])) *):not(form[aria-busy] *)"
    return found.and_(found.page.locator(reachable))


def notices(page):
    return page.locator("#notices")


def csrf_in(html):
    return re.search(r'data-csrf="(\w+)"', html)[1]


class Plain(requests.Session):
    """Keeps the cookies, and sends forms as the console's script does."""

    def __init__(self, url):
        super().__init__()
        self.url, self.trust_env = url, False

    def request(self, method, path, **more):
        return super().request(method, self.url + path, timeout=30, **more)

    def csrf(self):
        return csrf_in(self.get("/sign-in").text)

    def submit(self, path, **fields):
        return self.post(path, data=fields, headers={"Rota-CSRF": self.csrf()})

    @classmethod
    def signed_in(cls, stack, token=None):
        browser = cls(stack.url)
        browser.submit("/sign-in", token=token or stack.token).raise_for_status()
        return browser
