"""How long the explorer's page takes to redraw at 100 points, in headless Chromium.

    python benchmarks/explorer.py [--moves 60]

A redraw runs from the browser's input event until the server's answer is drawn and laid out, and
the frame that shows it has been rendered.
"""

import argparse
import shutil
import subprocess
import sys

import numpy as np
from playwright.sync_api import sync_playwright

SLIDERS = {"regression": "lengthscale", "line": "noise", "classes": "lengthscale"}

# Notes the time of each input, and of the end of the first frame after its scene is drawn.
STOPWATCH = """view => {
    let start;
    for (const kind of ["input", "pointermove"]) {
        addEventListener(kind, () => (start = performance.now()), true);
    }
    window.nextRedraw = () => new Promise(done => {
        const watch = new MutationObserver(() => {
            watch.disconnect();
            const drawn = performance.now() - start;
            requestAnimationFrame(() => setTimeout(() => done([performance.now() - start, drawn])));
        });
        watch.observe(view.querySelector(".figures"), {childList: true});
    });
}"""


def hundred_points(route):
    views, rng = route.fetch().json(), np.random.default_rng(0)
    x, scatter = np.append(0, rng.uniform(-3, 3, 99)), np.append(0, rng.normal(0, 0.6, 99))
    for name in SLIDERS:
        labels = (scatter + rng.normal(0, 0.2, 100) > 0) * (name == "classes")
        views[name]["points"] = np.column_stack([x, np.sin(x) + scatter, labels]).tolist()
    route.fulfill(json=views)


def timed(page, moves):
    times = []
    for move in moves:
        page.evaluate("() => { window.pending = nextRedraw(); }")
        move()
        times.append(page.evaluate("pending"))
    shown, drawn = np.transpose(times[5:])
    return f"{np.median(drawn):.0f} | {np.median(shown):.0f} | {np.quantile(shown, 0.95):.0f}"


def measure(page, name, count):
    view = page.wait_for_selector(f"#{name}-view[aria-busy=false]")
    page.evaluate(STOPWATCH, view)
    page.focus(f"[data-control={SLIDERS[name]}] [type=range]")
    sliding = timed(page, [lambda: page.keyboard.press("ArrowRight")] * count)
    box = page.locator(".editable .axes rect").bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2  # the first point
    timed(page, [lambda k=k: page.mouse.move(x + 5 - k, y) for k in range(6)])
    page.mouse.down()
    dragging = timed(page, [lambda k=k: page.mouse.move(x + 5 + k, y - k) for k in range(count)])
    print(f"| {name} | slider | {sliding} |\n| {name} | drag | {dragging} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--moves", type=int, default=60)
    count = parser.parse_args().moves + 5
    command = [sys.executable, "-m", "covary", "explore", "--no-browser", "--port", "0"]
    print("| View | Event | Drawn, ms | Rendered, ms | Rendered, 95th percentile |")
    print("| --- | --- | ---: | ---: | ---: |")
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().strip()
            with sync_playwright() as playwright:
                # A server has no GPU, and an emulated one would take a core from the model.
                found = shutil.which("chromium")
                browser = playwright.chromium.launch(executable_path=found, args=["--disable-gpu"])
                for name in SLIDERS:
                    page = browser.new_page(viewport={"width": 1280, "height": 760})
                    page.route("**/api/views", hundred_points, times=1)
                    page.goto(f"{address}#{name}")
                    measure(page, name, count)
                    page.close()
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
