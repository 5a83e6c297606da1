"""Reading a screen under Textual's pilot."""

import asyncio
import re

import pytest


def strips(pilot):
    return pilot.app.screen._compositor.render_strips()


def screen(pilot):
    return "\n".join(strip.text for strip in strips(pilot))


def style_of(pilot, word):
    return next(part.style for strip in strips(pilot) for part in strip if part.text.strip() == word)


async def until(pilot, condition):
    try:
        async with asyncio.timeout(30):
            while not condition():
                await pilot.pause(0.02)
    except TimeoutError:
        pytest.fail(screen(pilot))


async def shown(pilot, text):
    await until(pilot, lambda: text in screen(pilot))


async def matched(pilot, *patterns):
    await until(pilot, lambda: all(re.search(pattern, screen(pilot)) for pattern in patterns))
