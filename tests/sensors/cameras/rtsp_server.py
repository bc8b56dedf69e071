"""A network camera on loopback: H.264 over RTP, interleaved in the RTSP connection, behind a password."""

import base64
import re
import socketserver
import struct
import threading
from contextlib import contextmanager, suppress

import av
import numpy as np

PASSWORD = "hunter2/@"
SDP = b"v=0\r\ns=camera\r\nt=0 0\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=control:video\r\n"
FPS = 25


def _packets(count):
    """Picture n is grey 6·n."""
    encoder = av.CodecContext.create("libx264", "w")
    encoder.width, encoder.height, encoder.pix_fmt, encoder.framerate = 64, 48, "yuv420p", FPS
    encoder.options = {"tune": "zerolatency", "preset": "ultrafast", "crf": "10"}
    sequence = 0
    for n in range(count):
        planes = np.full((72, 64), 128, np.uint8)
        planes[:48] = round(16 + 6 * n * 219 / 255)
        picture = av.VideoFrame.from_ndarray(planes, "yuv420p")
        units = re.split(b"\0?\0\0\1", b"".join(map(bytes, encoder.encode(picture))))[1:]
        for unit in units:
            marker = 0x80 if unit is units[-1] else 0
            rtp = struct.pack(">BBHII", 0x80, marker | 96, sequence, n * 90000 // FPS, 1) + unit
            sequence += 1
            yield b"$\0" + struct.pack(">H", len(rtp)) + rtp


class _Camera(socketserver.StreamRequestHandler):
    def handle(self):
        with suppress(OSError):
            while request := b"".join(iter(lambda: self.rfile.readline().strip(b"\r\n") + b"\n", b"\n")):
                if self._answer(request.decode()) == "PLAY":
                    self.wfile.write(b"".join(_packets(self.server.frame_count)))
                    if self.server.hangs_up:
                        return

    def _answer(self, request):
        method, url = request.split()[:2]
        status, headers, body = "200 OK", "Session: 1\r\n", b""
        if base64.b64encode(f"admin:{PASSWORD}".encode()).decode() not in request:
            status, headers, method = "401 Unauthorized", 'WWW-Authenticate: Basic realm="camera"\r\n', ""
        elif "/main" not in url:
            status = "404 Not Found"
        elif method == "DESCRIBE":
            headers, body = f"Content-Type: application/sdp\r\nContent-Length: {len(SDP)}\r\n", SDP
        elif method == "SETUP":
            headers += "Transport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n"
        sequence = re.search(r"CSeq: (\d+)", request)[1]
        self.wfile.write(f"RTSP/1.0 {status}\r\nCSeq: {sequence}\r\n{headers}\r\n".encode() + body)
        return method


@contextmanager
def rtsp_camera(frame_count=40, hangs_up=True):
    """Yields its host and port."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Camera) as server:
        server.daemon_threads, server.frame_count, server.hangs_up = True, frame_count, hangs_up
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()
