import sys

from . import github, image, local, scale

PARTS = {"local": local, "github": github, "scale": scale, "image": image}

print("| Measure | Target | Measured |\n|---|---|---|")
for name in sys.argv[1:] or PARTS:
    for row in PARTS[name].measure():
        print(f"| {' | '.join(row)} |", flush=True)
