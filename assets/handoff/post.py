"""Makes the POST that standard input describes, and prints the answer as `curl --include` would."""

import http.client
import json
import sys
from urllib.parse import urlsplit

order = json.load(sys.stdin)
url = urlsplit(order["url"])
connect = http.client.HTTPSConnection if url.scheme == "https" else http.client.HTTPConnection
try:
    connection = connect(url.netloc)
    headers = {name: value.encode() for name, value in order["headers"]}
    connection.request("POST", url.path + ("?" + url.query if url.query else ""), order["body"].encode(), headers)
    answer = connection.getresponse()
    head = [f"HTTP/1.1 {answer.status}", *(f"{name}: {value}" for name, value in answer.getheaders())]
    sys.stdout.buffer.write("\r\n".join([*head, "", ""]).encode() + answer.read())
except (OSError, http.client.HTTPException) as error:
    sys.exit(str(error))
