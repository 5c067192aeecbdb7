"""A process that carries out orders, one at a time, until its parent goes."""

import gc
import os
import signal
import sys
import traceback
from multiprocessing.connection import Connection
from threading import Thread
from typing import NoReturn

from sherpa.mapreduce.counters import take_counts
from sherpa.mapreduce.errors import BadJob, UserError
from sherpa.mapreduce.runners import Order, Outcome


def carry_out(order: Order) -> Outcome:
    take_counts()
    try:
        return Outcome("done", order.task.run(order.setting, order.attempt), take_counts())
    except BadJob as error:
        return Outcome("hopeless", message=str(error))
    except (UserError, OSError) as error:
        return Outcome("failed", message=str(error))
    except Exception:  # noqa: BLE001 - the driver must get an answer
        return Outcome("failed", message=traceback.format_exc())


def _end_with_parent(lifeline: int) -> NoReturn:
    os.read(lifeline, 1)
    os.killpg(0, signal.SIGKILL)  # with any commands that a job has started
    raise AssertionError


def main() -> None:
    orders, lifeline = map(int, sys.argv[1:])
    Thread(target=_end_with_parent, args=(lifeline,), daemon=True).start()
    gc.freeze()
    gc.set_threshold(200_000)  # or sorting spends its time looking for cycles among the pairs
    with Connection(orders) as connection:
        try:
            while True:
                connection.send(carry_out(connection.recv()))
                sys.stdout.flush()
        except EOFError, BrokenPipeError:
            pass


main()
