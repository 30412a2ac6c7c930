"""An empty FastAPI endpoint, served as the edge is: the ceiling for any Python service."""

import sys

from fastapi import FastAPI

from rejoinder.web.running import serve

app = FastAPI()


@app.get("/")
async def nothing() -> dict[str, str]:
    return {}


if __name__ == "__main__":
    serve(app, "127.0.0.1", int(sys.argv[1]), on_device=True)
