"""An archive in memory, whose calls can fail before or after they take effect."""

from contextlib import contextmanager


class Shelf:
    def __init__(self, random):
        self.files, self.failure_rate, self._random = {}, 0, random

    @contextmanager
    def _unreliably(self):
        self._maybe_fail()
        yield
        self._maybe_fail()

    def _maybe_fail(self):
        if self.failure_rate and self._random.random() < self.failure_rate:
            raise OSError("The DFS is down.")

    def _within(self, folder):
        return [name for name in self.files if f"{name}/".startswith(f"{folder}/")]

    def sizes(self, folder):
        with self._unreliably():
            depth = folder.count("/") + 1
            return {name.split("/")[depth]: len(self.files[name]) for name in self._within(folder)}

    def get(self, name):
        with self._unreliably():
            if name not in self.files:
                raise FileNotFoundError(name)
            return self.files[name]

    def put(self, name, data):
        with self._unreliably():
            self.files[name] = data

    def remove(self, name):
        with self._unreliably():
            for each in self._within(name):
                del self.files[each]
