"""Count smiles as they happen: python examples/count_smiles.py [URL]"""

import sys

import mien

url = sys.argv[1] if len(sys.argv) > 1 else "http://127.0.0.1:8000"
smiles = 0
with mien.connect(url, types=["episode", "status"]) as messages:
    for message in messages:
        if message["type"] == "status":
            print(f"{message['stream']} is {message['state']}", flush=True)
        elif message["type"] == "episode" and message["class"] == "happiness" and message["end"] is not None:
            smiles += 1
            seconds = message["end"] - message["start"]
            print(f"Smile {smiles}: {seconds:.1f} s, peak {message['peak']:.0%}", flush=True)
