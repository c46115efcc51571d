"""A thread's state, on the ref `refs/ccx-loop/N`, which only writers can change. One job holds it at a time."""

import contextlib
import hashlib
import threading
import time
import zlib

from nacl.exceptions import CryptoError
from nacl.secret import SecretBox

from ..chat.state import Lease, State, read_state
from ..core.model import Runtime
from ..errors import Fault, Stopped, StopSwitch
from ..settings import Settings
from ..workspace.git import Blob
from ..workspace.secrets import Secrets
from .remote import Moved, Remote, Update

LEASE_SECONDS, RENEW_SECONDS = 180, 45


class RefStore:
    def __init__(
        self, remote: Remote, number: int, settings: Settings, secrets: Secrets, stop_switch: StopSwitch
    ) -> None:
        self._remote, self._git = remote, remote.git
        self._settings, self._secrets, self._stop_switch = settings, secrets, stop_switch
        self._ref = f"refs/ccx-loop/{number}"
        self._lock = threading.Lock()
        self._over = threading.Event()
        self._job: str | None = None
        self._expires = 0.0
        self.superseded = False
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
        self._job, pause = job, 0.5
        while True:
            self._stop_switch.check()
            held = self.read().lease
            with contextlib.suppress(Moved):
                if not held or held.expires < time.time():
                    self._write(self._copy())
                    break
            time.sleep(pause)
            pause = min(pause * 1.5, 5)
        threading.Thread(target=self._keep_renewing, daemon=True).start()

    def save(self, *along_with: Update) -> None:
        """A branch pushed along with the state arrives with it or not at all, and only while the lease is held."""
        if along_with or self.superseded or self.state != self._saved:
            self._swap(self._copy(), *along_with)

    def confirm(self) -> None:
        """Raises `Stopped` unless this job still holds the lease, which a recent renewal proves."""
        if self.superseded or self._expires < time.time() + RENEW_SECONDS:
            self._swap(None)

    def release(self) -> None:
        self._job = None
        self._over.set()
        self._swap(self._copy())

    def _copy(self) -> State:
        return self.state.model_copy(deep=True)

    def _keep_renewing(self) -> None:
        while not self._over.wait(RENEW_SECONDS):
            with contextlib.suppress(Fault, Stopped):  # the next save reports it
                self._swap(None)

    def _swap(self, state: State | None, *along_with: Update) -> None:
        """None stores the last saved state again: the live one may be halfway through a step."""
        with self._lock:
            try:
                if not self.superseded:
                    self._write(state or self._saved, *along_with)
            except Moved as moved:
                self.superseded = self._ref in moved.refs
                if not self.superseded:
                    raise
            if self.superseded:
                lost = Stopped("superseded", "Another job took this thread over.")
                self._stop_switch.request(lost)
                raise lost

    def _write(self, state: State, *along_with: Update) -> None:
        if self._doubtful and self._remote.refs(self._ref).get(self._ref) == self._doubtful:
            self._seen = self._doubtful
        expires = time.time() + LEASE_SECONDS
        leased = state.model_copy(update={"lease": Lease(job=self._job, expires=expires) if self._job else None})
        files = {"state.json": self._git.store(self._secrets.scrub(leased.model_dump_json(indent=1).encode()))}
        if session := self._seal_session(state):
            files["session.bin"] = session
        listing = "".join(f"{blob.mode} blob {blob.id}\t{name}\n" for name, blob in files.items())
        commit = self._git.commit(self._git.text("mktree", stdin=listing.encode()), self._parent, "State")
        self._doubtful = commit
        self._remote.push(Update(self._ref, self._seen, commit), *along_with)
        self._seen = self._parent = commit
        self._doubtful, self._saved, self._expires = None, state, expires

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
