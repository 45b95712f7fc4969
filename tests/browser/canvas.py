"""What the panes really show."""

import base64
import io

import numpy as np
from PIL import Image


def pictures(page):
    urls = page.locator(".viewer canvas").evaluate_all("all => all.map(canvas => canvas.toDataURL())")
    images = (Image.open(io.BytesIO(base64.b64decode(url.split(",")[1]))) for url in urls)
    return [np.asarray(image.convert("RGB")).astype(int) for image in images]


def coloured(picture):
    return np.ptp(picture, axis=2) > 30


def painted(picture, colour):
    return (np.abs(picture - list(bytes.fromhex(colour[1:]))) <= 2).all(axis=2)


def choose(page, *labels):
    for label in labels:
        page.get_by_role("radio", name=label, exact=True).check()


def slide(page, name, value):
    page.locator(f".viewer input[name={name}]").fill(str(value))
