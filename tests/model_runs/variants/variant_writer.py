"""A scripted writer and checker of variants, for the sums of tests.builders."""

import re


def diligent(request):
    if "VERDICT" in request.last:
        found = "MISSING" if "+ x" in request.last else "TOO_HARD"
        return f"I tried it.\nVERDICT: {found}"
    n = re.search(r"What is (\d+)", request.last)[1]
    new = f"What is {n} + x?" if "Remove one fact" in request.last else f"What is {n}7^9999?"
    return f"Here it is.\n<problem>\n<question>{new}</question>\n</problem>"


def build_variants(command, chat, bank="plain", name="varied", *more, script=diligent):
    chat.script = script
    given = [bank, "--name", name, "--provider", "mock", "--model", "writer"]
    return command("build-variants", *given, *more)
