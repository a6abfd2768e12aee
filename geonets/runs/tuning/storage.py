"""The storage of a study, which is Optuna's journal file or a database, and the detection of dead workers."""

import re
import time
import uuid
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self
from urllib.parse import unquote

import optuna
from filelock import FileLock, Timeout
from optuna.exceptions import ExperimentalWarning, StorageInternalError
from optuna.storages import BaseStorage, JournalStorage, RDBStorage
from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock
from optuna.trial import FrozenTrial, TrialState
from sqlalchemy.exc import IntegrityError, SQLAlchemyError

from geonets.errors import InputError

JOURNAL_FILE = "study.log"
HEARTBEAT_INTERVAL_S = 2
HEARTBEAT_TIMEOUT_S = 12  # after this, a database considers a trial's worker dead
_PASSWORD = re.compile(r"(?<=://)([^:/@]*):(.*)(?=@)|([?&]password=)([^&]*)")
_STALE_LOCK_TIMEOUT_S = 5  # after this, the journal lock of a killed worker is broken
_CONNECT_RETRY_COUNT = 4


@dataclass(frozen=True)
class StorageUrl:
    text: str = field(repr=False)  # a database URL, or the path of a journal

    @property
    def is_database(self) -> bool:
        return "://" in self.text

    @property
    def driver_url(self) -> str:
        return re.sub(r"^postgres(ql)?://", "postgresql+psycopg://", self.text)

    @property
    def redacted_url(self) -> str:
        return _PASSWORD.sub(lambda match: f"{match[3] or match[1] + ':'}PASSWORD", self.driver_url)

    def repair_journal(self) -> None:
        """Truncate the partial line that a worker leaves if it is killed while writing."""
        path = Path(self.text)
        if self.is_database or not path.is_file():
            return
        lock = JournalFileOpenLock(self.text, _STALE_LOCK_TIMEOUT_S)
        lock.acquire()
        try:
            with path.open("r+b") as file:
                content = file.read()
                if content and not content.startswith(b'{"op_code"'[: len(content)]):
                    raise InputError(f"{path} is not an Optuna journal. Name a new file in study.storage=.")
                file.truncate(content.rfind(b"\n") + 1)
        finally:
            lock.release()

    @contextmanager
    def open_storage(self) -> Iterator[BaseStorage]:
        """Yield the storage. Its errors are raised as a one-line InputError that contains no password."""
        try:
            try:
                with warnings.catch_warnings(action="ignore", category=ExperimentalWarning):
                    storage = self._connect()
            except ImportError:
                raise InputError('That database needs its driver. For PostgreSQL: pip install ".[postgres]"') from None
            except ValueError as error:
                raise StorageInternalError("it is not a valid URL or journal") from error
            yield storage
        except (SQLAlchemyError, StorageInternalError) as error:
            cause = str(error).splitlines()[0]
            for match in _PASSWORD.finditer(self.text):
                for part in filter(None, (match[2] or match[4] or "").split("@")):
                    cause = cause.replace(part, "…").replace(unquote(part), "…")
            raise InputError(f"The study's storage at {self.redacted_url} failed: {cause}") from None

    def _connect(self, retry_count: int = _CONNECT_RETRY_COUNT) -> BaseStorage:
        if not self.is_database:
            return JournalStorage(JournalFileBackend(self.text, JournalFileOpenLock(self.text, _STALE_LOCK_TIMEOUT_S)))
        try:
            return RDBStorage(
                self.driver_url, heartbeat_interval=HEARTBEAT_INTERVAL_S, grace_period=HEARTBEAT_TIMEOUT_S
            )
        except (IntegrityError, RuntimeError, SQLAlchemyError) as error:
            if not retry_count or "connection" in str(error).lower():
                raise
        time.sleep(0.5)  # machines that start together race to create the tables
        return self._connect(retry_count - 1)


class WorkerMonitor:
    """Fails the running trials of dead workers, so that they are run again.

    A database has Optuna's heartbeat. With a journal, each worker holds a file lock, which the operating system
    releases however the process ends.
    """

    def __init__(self, url: StorageUrl, storage: BaseStorage) -> None:
        self.url, self.storage, self.worker_id = url, storage, uuid.uuid4().hex
        self.lock = None if url.is_database else FileLock(self._get_lock_path(self.worker_id))
        self.monitored_trial_numbers: set[int] = set()

    def __enter__(self) -> Self:
        if self.lock:
            self.lock.acquire()
        return self

    def __exit__(self, *_: object) -> None:
        if self.lock:
            self.lock.release()
            self._get_lock_path(self.worker_id).unlink(missing_ok=True)

    def tag_trial(self, trial: optuna.Trial) -> None:
        trial.set_user_attr("worker", self.worker_id)

    def fail_orphaned_trials(self, study: optuna.Study) -> bool:
        """Return whether any trial was failed."""
        running = _list_running_trials(study)
        if isinstance(self.storage, RDBStorage):
            self._fail_stale_trials(study, self.storage, running)
        else:
            for trial in filter(self._has_dead_worker, running):
                study.tell(trial.number, state=TrialState.FAIL, skip_if_finished=True)
        return bool(running) and len(_list_running_trials(study)) < len(running)

    def _fail_stale_trials(self, study: optuna.Study, storage: RDBStorage, running: list[FrozenTrial]) -> None:
        # Optuna never times out a trial that had no heartbeat at all, so each gets one when it is first seen.
        for number in {trial.number for trial in running} - self.monitored_trial_numbers:
            study_id = storage.get_study_id_from_name(study.study_name)
            storage.record_heartbeat(storage.get_trial_id_from_study_id_trial_number(study_id, number))
            self.monitored_trial_numbers.add(number)
        with warnings.catch_warnings(action="ignore", category=ExperimentalWarning):
            optuna.storages.fail_stale_trials(study)

    def _has_dead_worker(self, trial: FrozenTrial) -> bool:
        worker_id = str(trial.user_attrs.get("worker", ""))
        if not worker_id.isalnum():
            return True
        try:
            with FileLock(self._get_lock_path(worker_id), timeout=0):
                pass
        except Timeout:
            return False
        self._get_lock_path(worker_id).unlink(missing_ok=True)
        return True

    def _get_lock_path(self, worker_id: str) -> Path:
        return Path(self.url.text).with_name(f".worker-{worker_id}.lock")


def _list_running_trials(study: optuna.Study) -> list[FrozenTrial]:
    return study.get_trials(deepcopy=False, states=[TrialState.RUNNING])
