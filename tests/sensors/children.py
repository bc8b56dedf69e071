"""What child processes run in the tests of isolation."""

import ctypes
import os
import sys
import time

from mien_sensors.isolation import ChildProcess


def hang_holding_the_gil():
    if sys.platform == "win32":
        ctypes.PyDLL("kernel32").Sleep(60_000)
    else:
        ctypes.PyDLL(None).sleep(60)


def echo(link, first):
    link.send(first)
    while True:
        link.send(link.commands.recv())


def greet(link, pipe):
    for end in (pipe, link.commands.recv()):
        end.send("hello")


def fail(link, error):
    raise error


def sleep(link):
    link.send(os.getpid())
    time.sleep(60)


def hold_the_gil(link):
    link.send(os.getpid())
    hang_holding_the_gil()


def have_a_child(link, entry):
    with ChildProcess(entry) as child:
        link.send(child.receive(60))
        time.sleep(60)
