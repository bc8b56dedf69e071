"""Load on a real server process over loopback. Each benchmark is bounded, and stops by itself.

Run from the repository's root: python -m benchmarks.serving --help
The subscribers run in this process, on the same cores as the server.
"""

import asyncio
import signal
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil
import typer

from benchmarks.machine import hardware
from benchmarks.replay import prepare
from tests.server import Server, wait_for
from tests.subscribers import Tally, subscribe

SETTLE_S = 3.0

app = typer.Typer(add_completion=False)


@app.callback()
def describe_machine() -> None:
    print(hardware())


@contextmanager
def cameras(count: int, *more: object, color: bool = True, fps: float = 30) -> Iterator[Server]:
    """Run a server with streams s0, s1 and so on, at 640×480."""
    with tempfile.TemporaryDirectory() as folder:
        frames = prepare(Path(folder, "frames"), color)
        sources = [f"s{number}=replay:{frames}:{fps}" for number in range(count)]
        with Server(*sources, *more, state_dir=folder, module="benchmarks.replay", echo=False) as server:
            time.sleep(SETTLE_S)
            yield server


def processes(server: Server) -> list[psutil.Process]:
    return [psutil.Process(server.process.pid), *server.children()]


def memory_mb(server: Server, measure: str = "rss") -> float:
    return sum(getattr(process.memory_full_info(), measure) for process in processes(server)) / 1e6


def heap_mb(server: Server) -> float:
    """The server's memory without mapped files, so that the replayed frames don't hide growth."""
    return sum(info.rss - info.shared for info in map(psutil.Process.memory_info, processes(server))) / 1e6


def cpu_s(server: Server) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes(server))


async def listen(server: Server, streams: list[str], seconds: float, query: str = "") -> None:
    """One subscriber for each name. Prints what they got, and how long after the frame's arrival."""
    sockets = [await subscribe(server, stream, query) for stream in streams]
    tallies, latencies_ms = [Tally() for _ in sockets], []
    start = time.time() + 1

    async def follow(number: int) -> None:
        async for text in sockets[number]:
            if (now := time.time()) >= start and (message := tallies[number].add(text))["type"] == "frame":
                latencies_ms.append(1000 * (now - message["captured_at"]))

    following = [asyncio.create_task(follow(number)) for number in range(len(sockets))]
    await asyncio.sleep(start - time.time())
    own, all_s = psutil.Process(server.process.pid), cpu_s(server)
    own_s = sum(own.cpu_times()[:2])
    await asyncio.sleep(seconds)
    rates = np.array([tally.frames for tally in tallies]) / (elapsed_s := time.time() - start)
    all_s, own_s = cpu_s(server) - all_s, sum(own.cpu_times()[:2]) - own_s
    await asyncio.gather(*(websocket.close() for websocket in sockets), *following)
    print(f"{len(rates)} subscribers got {rates.min():.1f} to {rates.max():.1f} frames a second")
    print(f"lost by reading too slowly: {sum(tally.reported_dropped for tally in tallies)}")
    print(
        "arrival to receipt: p50 {:.1f} ms, p99 {:.1f} ms, worst {:.1f} ms".format(
            *np.percentile(latencies_ms, [50, 99, 100])
        )
    )
    print(
        f"cores used: {all_s / elapsed_s:.2f} in all, of which {own_s / elapsed_s:.2f} in the server process"
    )


@app.command()
def streams(count: int = 16, color: bool = False, seconds: float = 30) -> None:
    """Cameras at 30 fps, with one subscriber each. One stream with --color measures latency."""
    with cameras(count, color=color) as server:
        before = server.http.get("/v1/streams").json()
        asyncio.run(listen(server, [stream["name"] for stream in before], seconds))
        after = server.http.get("/v1/streams").json()
        frames, dropped = (
            np.array([late[key] - early[key] for early, late in zip(before, after, strict=True)])
            for key in ("frames", "dropped")
        )
        shares = dropped / (frames + dropped)
        kind = "RGB-D" if color else "depth"
        print(f"{count} {kind} dropped {shares.mean():.2%}, each {shares.min():.2%} to {shares.max():.2%}")
        analysis_s, analysed = (
            server.metric(f"mien_stage_seconds_{part}", stage="analysis") for part in ("sum", "count")
        )
        print(f"analysis: {1000 * analysis_s / analysed:.2f} ms a frame")


@app.command()
def subscribers(count: int = 1000, max_fps: float = 10, seconds: float = 30) -> None:
    """One RGB-D stream and a crowd."""
    limit = psutil.Process().rlimit(psutil.RLIMIT_NOFILE)[1]
    psutil.Process().rlimit(psutil.RLIMIT_NOFILE, (limit, limit))
    with cameras(1) as server:
        alone_mb = memory_mb(server)
        asyncio.run(listen(server, ["s0"] * count, seconds, f"max_fps={max_fps}"))
        print(f"memory: {1000 * (memory_mb(server) - alone_mb) / count:.0f} kB a subscriber")


@app.command()
def stuck(readers: int = 180, idle: int = 20, rounds: int = 4) -> None:
    """Readers at 30 fps, while one group after another never reads and is closed."""

    async def run(server: Server) -> None:
        sockets = [await subscribe(server, "s0") for _ in range(readers)]
        tallies, held = [Tally() for _ in sockets], []
        following = asyncio.gather(*map(Tally.follow, tallies, sockets))

        def all_closed() -> bool:
            return server.metric("mien_stuck_subscribers_total") >= len(held)

        for _ in range(rounds):
            held += [await subscribe(server, "s0", reading=False) for _ in range(idle)]
            await asyncio.to_thread(wait_for, all_closed)
            dropped = server.metric("mien_subscriber_dropped_frames_total")
            own_mb = psutil.Process(server.process.pid).memory_info().rss / 1e6
            print(
                f"{len(held)} closed, {dropped:.0f} frames dropped for them, server process {own_mb:.1f} MB"
            )
        for websocket in held:
            websocket.transport.abort()
        await asyncio.gather(*(websocket.close() for websocket in sockets), following)
        got, missed = min(tally.frames for tally in tallies), sum(tally.missing for tally in tallies)
        print(f"{readers} readers got at least {got} frames each, and missed {missed} in all")

    with cameras(1, "--send-buffer-kb", 4) as server:
        asyncio.run(run(server))


@app.command()
def soak(frames: int = 100_000, fps: float = 500, color: bool = False) -> None:
    """A fast camera beside the looped RGB-D demo, with subscribers and previews coming and going."""

    async def visit(server: Server, stream: str, query: str) -> None:
        async with await subscribe(server, stream, query):
            await asyncio.sleep(0.5)

    async def churn(server: Server) -> None:
        with server.connect("/v1/streams/demo/preview", max_size=None):
            queries = ("", "max_fps=5", "fields=aus", "types=episode")
            await asyncio.gather(
                *(visit(server, stream, query) for stream in ("s0", "demo") for query in queries)
            )

    with cameras(1, "demo", color=color, fps=fps) as server:
        marks = []
        for tenth in range(1, 11):
            while (done := server.metric("mien_frames_total")) < frames * tenth / 10:
                asyncio.run(churn(server))
            marks.append((done, cpu_s(server), heap_mb(server)))
            if tenth > 1:
                count, spent_s, _ = np.subtract(marks[-1], marks[-2])
                print(
                    f"{done:7.0f} frames: {marks[-1][2]:.1f} MB, {1000 * spent_s / count:.2f} ms of CPU each"
                )
        print(f"the heap grew {marks[-1][2] / marks[0][2] - 1:+.1%} after the first tenth")


@app.command()
def lifecycle(runs: int = 3) -> None:
    """Plain `mien serve`: time to ready, memory, time to notice a fault, and time to stop."""

    def seconds_until(server: Server, status: int) -> float:
        started_s = time.perf_counter()
        wait_for(lambda: server.http.get("/readyz").status_code == status)
        return time.perf_counter() - started_s

    with tempfile.TemporaryDirectory() as folder:
        with Server(state_dir=folder, echo=False):
            pass  # compiles the kernels
        for run in range(runs):
            started_s = time.perf_counter()
            with Server(state_dir=folder, echo=False) as server:
                print(f"ready in {time.perf_counter() - started_s:.2f} s")
                time.sleep(15)
                rss, pss = memory_mb(server), memory_mb(server, "pss")
                print(f"  {len(processes(server))} processes: {rss:.0f} MB RSS, {pss:.0f} MB PSS")
                for fault in ("kill", "suspend"):
                    getattr(psutil.Process(server.logs("Source opened")[-1]["pid"]), fault)()
                    noticed_s, back_s = seconds_until(server, 503), seconds_until(server, 200)
                    print(
                        f"  {fault} the capture: 503 after {noticed_s:.2f} s, 200 again {back_s:.1f} s later"
                    )
                stop, children = (signal.SIGTERM, signal.SIGINT)[run % 2], server.children()
                started_s = time.perf_counter()
                server.process.send_signal(stop)
                server.process.wait()
                left = sum(child.is_running() for child in children)
                print(
                    f"  {stop.name}: ended in {time.perf_counter() - started_s:.2f} s, {left} processes left"
                )


if __name__ == "__main__":
    app()
