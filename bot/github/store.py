"""A thread's state, on the ref `refs/ccx-loop/N`, which only writers can change. One job holds it at a time."""

import hashlib
import threading
import time
import zlib

from nacl.exceptions import CryptoError
from nacl.secret import SecretBox

from ..chat.state import Lease, State, read_state
from ..errors import Fault, Halt, Stopped
from ..record import Runtime
from ..settings import Settings
from ..workspace.git import Blob
from ..workspace.secrets import Secrets
from .remote import Moved, Remote

LEASE_SECONDS, RENEW_SECONDS = 180, 45


class RefStore:
    def __init__(self, remote: Remote, number: int, settings: Settings, secrets: Secrets, halt: Halt) -> None:
        self._remote, self._git = remote, remote.git
        self._settings, self._secrets, self._halt = settings, secrets, halt
        self._ref = f"refs/ccx-loop/{number}"
        self._lock = threading.Lock()
        self._released = threading.Event()
        self._lease: Lease | None = None
        self._seen: str | None = None  # the ref's commit, as last read or written
        self._doubtful: str | None = None  # a push that failed, but may have arrived
        self._parent: str | None = None  # each job starts the history afresh, so the ref stays small
        self._sealed: tuple[bytes, Blob] | None = None
        self.state = self._saved = State()

    def read(self) -> State:
        self._seen = self._remote.fetch(self._ref)
        data = self._seen and self._git.file(self._seen, "state.json")
        self.state = read_state(data or b"", f"The state on `{self._ref}`") if self._seen else State()
        self._open_session()
        return self.state

    def acquire(self, job: str) -> None:
        """Waits until the lease is free or stale, takes it, and keeps renewing it."""
        pause = 0.5
        while True:
            self._halt.check()
            held = self.read().lease
            if not held or held.expires < time.time():
                self._lease = Lease(job=job, expires=0)
                try:
                    self._write(self.state.model_copy(deep=True))
                    break
                except Moved:
                    self._lease = None
            time.sleep(pause)
            pause = min(pause * 1.5, 5)
        threading.Thread(target=self._keep_renewing, daemon=True).start()

    @property
    def superseded(self) -> bool:
        return self._released.is_set() and self._lease is not None

    def save(self) -> None:
        self._swap(self.state.model_copy(deep=True))

    def confirm(self, *, surely: bool = False) -> None:
        """Raises `Stopped` unless this job still holds the lease. A recent renewal proves that, unless `surely`."""
        if surely or self.superseded or (self._lease and self._lease.expires < time.time() + RENEW_SECONDS):
            self._swap(None)

    def release(self) -> None:
        if not self.superseded:
            self._swap(self.state.model_copy(deep=True), release=True)

    def _keep_renewing(self) -> None:
        while not self._released.wait(RENEW_SECONDS):
            try:
                self._swap(None)
            except (Fault, Stopped):
                continue  # the next save reports it

    def _swap(self, state: State | None, *, release: bool = False) -> None:
        """None stores the last saved state again: the live one may be halfway through a step."""
        with self._lock:
            if not self._released.is_set():
                mine, self._lease = self._lease, None if release else self._lease
                try:
                    self._write(state or self._saved)
                except Moved:
                    self._lease = mine or Lease(job="", expires=0)
                    self._released.set()
                if release:
                    self._released.set()
            if self.superseded:
                lost = Stopped("superseded", "Another job took this thread over.")
                self._halt.request(lost)
                raise lost

    def _write(self, state: State) -> None:
        if self._doubtful and self._remote.refs(self._ref).get(self._ref) == self._doubtful:
            self._seen = self._doubtful
        state.lease = self._lease and Lease(job=self._lease.job, expires=time.time() + LEASE_SECONDS)
        files = {"state.json": self._git.store(self._secrets.scrub(state.model_dump_json(indent=1).encode()))}
        if session := self._seal_session(state):
            files["session.bin"] = session
        listing = "".join(f"{blob.mode} blob {blob.id}\t{name}\n" for name, blob in files.items())
        self._doubtful = commit = self._git.commit(
            self._git.text("mktree", stdin=listing.encode()), self._parent, "State"
        )
        self._remote.push(commit, self._ref, self._seen)
        self._seen, self._parent, self._doubtful, self._saved, self._lease = commit, commit, None, state, state.lease

    def _box(self, runtime: Runtime) -> SecretBox | None:
        """A ref is as public as its repository, and a session holds whatever the agent's tools printed."""
        if not (credential := self._settings.credential(runtime)):
            return None
        return SecretBox(
            hashlib.blake2b(credential.value.encode(), digest_size=32, person=b"ccx-loop session").digest()
        )

    def _seal_session(self, state: State) -> Blob | None:
        session = state.record and state.record.session
        if not session or not session.transcript or not (box := self._box(session.runtime)):
            return None
        if not self._sealed or self._sealed[0] != session.transcript:
            self._sealed = session.transcript, self._git.store(box.encrypt(zlib.compress(session.transcript)))
        return self._sealed[1]

    def _open_session(self) -> None:
        """One that cannot be opened is left without its file; the CLI then fails to resume, and it is rebuilt."""
        session = self.state.record and self.state.record.session
        sealed = self._seen and self._git.file(self._seen, "session.bin")
        if session and sealed and (box := self._box(session.runtime)):
            try:
                session.transcript = zlib.decompress(box.decrypt(sealed))
            except CryptoError:
                return
