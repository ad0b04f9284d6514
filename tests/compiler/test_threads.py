"""Several threads may call one `Compiled`."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import neura


def test_each_thread_keeps_its_own_data(monkeypatch):
    text = "void f(int a[8], int k) { for (int i = 0; i < 8; i++) a[i] += k; }"
    add, barrier = neura.compile("k.c", text=text, schedule="none"), threading.Barrier(4)

    def written_once_all_have_begun(*_):
        barrier.wait(60)
        return ["arg0"]

    monkeypatch.setattr("neura.compiled.written_arguments", written_once_all_have_begun)
    arrays = np.zeros((4, 8), np.int32)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, arrays, range(4)))
    assert arrays.tolist() == [[k] * 8 for k in range(4)]
