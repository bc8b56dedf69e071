"""What a read token can learn of a server's files."""

import json
import re
import shutil

import cv2
import httpx
import numpy as np

from tests.server import WAIT_S, Server, receive


def test_a_read_token_sees_no_path_in_any_message_and_the_log_has_them(tmp_path):
    (folder := tmp_path / "patients" / "jane_happiness").mkdir(parents=True)
    cv2.imwrite(str(folder / "jane1.png"), np.zeros((32, 32, 3), np.uint8))
    (folder / "jane2.png").write_bytes(b"damaged")
    env, read = {"MIEN_TOKEN": "full", "MIEN_READ_TOKEN": "read"}, {"Authorization": "Bearer read"}
    with Server(folder, "--loop", "--workers", 1, state_dir=tmp_path / "state", env=env) as server:
        with server.events("images", additional_headers=read) as events:
            seen = [receive(events)]
            while "error" not in seen[-1] or not any(one.get("faces") == [] for one in seen):
                seen.append(receive(events))
            shutil.rmtree(folder)
            while seen[-1].get("state") != "lost":
                seen.append(receive(events))
        seen.append(server.http.get("/v1/streams", headers=read).json())
        unready = httpx.get(f"{server.url}/readyz", trust_env=False, timeout=WAIT_S).json()
    assert not re.search("patients|jane", json.dumps(seen)) and tmp_path.name not in str(seen)
    assert unready["reasons"] == ["A stream is lost."]
    assert str(folder) in server.logs("Stream lost")[0]["detail"]
    assert "jane2.png" in server.logs("Bad frame")[0]["error"]
