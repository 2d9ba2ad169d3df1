"""A server that seems to be down may be behind a proxy that is."""

import re
from urllib.parse import urlsplit


def through_proxy(url: str) -> str:
    """What to add to the reason why a request failed. It is empty if no proxy was in the way."""
    from requests.utils import get_environ_proxies, select_proxy

    if not (proxy := select_proxy(url, get_environ_proxies(url))):
        return ""
    parts, shown = urlsplit(url), re.sub(r"[^/]*@", "", proxy)
    return (
        f", through the proxy {shown} that {parts.scheme.upper()}_PROXY or ALL_PROXY names. To go "
        f"around it, add {parts.hostname} to NO_PROXY"
    )
