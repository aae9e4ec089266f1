"""Composing a run's config with Hydra: the packaged root, the sweep, its groups, the overrides."""

import os
import re
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from hydra import compose, initialize
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.plugins import Plugins
from hydra.core.singleton import Singleton
from hydra.core.utils import JobRuntime
from hydra.errors import HydraException, MissingConfigException
from hydra.version import VersionBase
from omegaconf import MISSING, DictConfig, OmegaConf
from omegaconf.basecontainer import BaseContainer
from omegaconf.errors import ConfigAttributeError, ConfigKeyError, OmegaConfBaseException

from adamphase.errors import InputError, unknown
from adamphase.resources import packaged, user_path
from adamphase.sweeps.config_source import ConfigFiles, SweepSource
from adamphase.sweeps.grid_overrides import apply_grid_override
from adamphase.sweeps.multirun import union
from adamphase.sweeps.overrides import Overrides
from adamphase.sweeps.python_sweep import plain_sweep
from adamphase.sweeps.schema import StageConfig, SweepConfig, check_stages, keys_of
from adamphase.sweeps.sweep_file import as_yaml, find_sweep, no_sweep, read_file
from adamphase.sweeps.tasks import task_kind
from adamphase.user_code import look_first_in
from adamphase.user_code.objects import trusted

Place: TypeAlias = str | os.PathLike[str]
Sweep: TypeAlias = Place | Mapping[Any, Any]

_HYDRA_LOCK = threading.Lock()
_NOT_STORED = ("out", "time_limit", "engine")
"""Keys that say where and how to run. They never change a result."""


def config_of_sweep(
    sweep: Sweep,
    overrides: Sequence[str] = (),
    *,
    out: Place | None = None,
    config_dir: Place | None = None,
    multirun: bool = False,
) -> SweepConfig:
    """The config of a packaged sweep, a YAML file or a mapping."""
    return compose_config(files_of(sweep, config_dir), overrides, out=out, multirun=multirun)


def files_of(sweep: Sweep, config_dir: Place | None = None) -> ConfigFiles:
    folders = [] if config_dir is None else [user_path(config_dir).absolute()]
    if not all(map(Path.is_dir, folders)):
        raise InputError(f"There is no config folder {config_dir}. Check its path.")
    if isinstance(sweep, Mapping):
        return ConfigFiles(plain_sweep(sweep), "sweep", folders)
    path = find_sweep(str(sweep), folders)
    if not (content := read_file(path)):
        raise no_sweep(str(sweep))
    if not any(map(path.is_relative_to, [*folders, packaged("conf")])):
        folders.insert(0, path.parent.absolute())
    return ConfigFiles(content, path.stem, folders)


def compose_config(
    files: ConfigFiles,
    overrides: Sequence[str],
    *,
    out: Place | None = None,
    multirun: bool = False,
) -> SweepConfig:
    trusted.clear()
    given = Overrides(overrides, out)
    jobs = list(map(SweepConfig.of, _jobs(files, given, multirun, _resolved)))
    home = files.folders[0] if files.folders else Path.cwd()
    for job in jobs:
        job.module_folder = str(home / (job.module_folder or ""))
    # Or a run that was meant as an independent repeat would give the same numbers.
    stage = _stage_that_shadows_seed(jobs) if given.sets_seed else None
    if stage and not _stages_interpolate_seed(files, given, multirun):
        raise InputError(
            "seed would change nothing, as each random stage has its own. Override those instead, "
            f"as in stages.{stage}.seed=1."
        )
    return union(jobs, files.name)


def _stage_that_shadows_seed(jobs: Sequence[SweepConfig]) -> str | None:
    """A random stage, if all of them have seeds of their own."""
    if all(stage.seed is None for job in jobs for stage in job.stages.values()):
        return None
    look_first_in(*jobs[0].module_folders)
    random = [
        (name, stage.seed)
        for job in jobs
        for name, stage in job.stages.items() or [("", StageConfig(job.task))]
        if stage.task and task_kind(stage.task).is_random
    ]
    return random[0][0] if random and all(seed is not None for _, seed in random) else None


def _stages_interpolate_seed(files: ConfigFiles, overrides: Overrides, multirun: bool) -> bool:
    def without_seed(job: DictConfig) -> Any:
        job.seed = MISSING
        return OmegaConf.to_container(job.stages, resolve=True, throw_on_missing=True)

    try:
        _jobs(files, overrides, multirun, without_seed)
    except InputError:
        return True
    return False


def composed_text(
    files: ConfigFiles, overrides: Sequence[str], multirun: bool, resolve: bool
) -> str:
    """What `--cfg job` prints: a YAML document for each job."""
    plain = partial(OmegaConf.to_container, resolve=resolve, throw_on_missing=resolve)
    return "---\n".join(map(as_yaml, _jobs(files, Overrides(overrides), multirun, plain)))


def stored_text(config: SweepConfig) -> str:
    """What determines the tables, as a sweep file that stands alone."""
    text = as_yaml({key: x for key, x in asdict(config).items() if key not in _NOT_STORED})
    return text.replace("${", "\\${")  # resolved already: it must not interpolate again


def _jobs(
    files: ConfigFiles, overrides: Overrides, multirun: bool, plain: Callable[[DictConfig], Any]
) -> list[dict[str, Any]]:
    files.note_interpolations(overrides.text)
    with _own_hydra(files):
        choices = overrides.for_hydra(multirun, files.options)
        return [files.lists.restore(plain(_job(files, words, overrides))) for words in choices]


def _job(files: ConfigFiles, words: Sequence[str], overrides: Overrides) -> DictConfig:
    composed = compose("adamphase_root", list(words), return_hydra_config=True)
    composed.hydra.job.config_name = files.name
    composed.hydra.job.override_dirname = ",".join(sorted([*words, *overrides.of_grids]))
    OmegaConf.register_new_resolver("hydra", partial(_of_hydra, composed.hydra), replace=True)
    keys = [str(key) for key in composed if key != "hydra"]
    written = files.lists.unseal(OmegaConf.to_container(OmegaConf.masked_copy(composed, keys)))
    for key in keys:
        is_empty_choice = written[key] == {} and files.options(key)
        if not (files.uses(key) or is_empty_choice):
            raise _unknown_key(key, keys_of(SweepConfig))
    for key in re.findall(r"^\+*([\w-]+\.[\w.-]+)=", "\n".join(words), re.MULTILINE):
        if not files.uses(key):
            raise InputError(
                f"{key} would change nothing, as no config uses ${{{key}}}. Check its spelling, or "
                "override the parameter itself, as in grid.beta2=0.95."
            )
    check_stages(written.setdefault("stages", {}))
    written["name"] = written.get("name") or files.name
    job: DictConfig = OmegaConf.create(written)
    if overrides.out is not None:
        job.out = overrides.out
    for word in overrides.of_grids:
        apply_grid_override(job, word, files.lists)
    return job


def _of_hydra(settings: DictConfig, key: str) -> Any:
    if (value := OmegaConf.select(settings, key, default=...)) is ...:
        raise ValueError(f"${{hydra:{key}}} has no value here. Check it, or leave it out")
    return value


def _resolved(job: DictConfig) -> dict[str, Any]:
    """The schema's keys. As in Hydra, a variable is resolved only if one of them needs it."""
    plain = partial(OmegaConf.to_container, resolve=True, throw_on_missing=True)
    values = {str(key): job[key] for key in job if key in keys_of(SweepConfig)}
    return {key: plain(x) if OmegaConf.is_config(x) else x for key, x in values.items()}


def _unknown_key(key: object, known: Sequence[str]) -> InputError:
    return InputError(
        f"{unknown('key', key, known)} Parameters go under grid, as in grid.beta2=0.95. A variable "
        f"or group of your own must be defined, and used as ${{{key}}}, unless the group's files "
        "begin with `# @package _global_`."
    )


@contextmanager
def _own_hydra(files: ConfigFiles) -> Iterator[None]:
    """Hydra on these files. A caller that uses Hydra itself gets its state back.

    Hydra's own `Singleton.set_state` would put copies in place of objects that the caller holds.
    """
    with _HYDRA_LOCK:
        Plugins.instance().register(SweepSource)  # before the swap: plugins fill the lasting store
        SweepSource.files = files
        outer = Singleton._instances, BaseContainer._resolvers
        stored = ConfigStore.instance().repo
        changed = (ConfigStore, GlobalHydra, JobRuntime, VersionBase)
        Singleton._instances = {kind: one for kind, one in outer[0].items() if kind not in changed}
        BaseContainer._resolvers = dict(outer[1])
        try:
            store = ConfigStore.instance()
            store.repo.update(stored)
            store.store("adamphase_schema", asdict(SweepConfig()))
            store.store("adamphase_root", read_file(packaged("conf") / "config.yaml"))
            with initialize(None, files.name, version_base="1.3"):
                # One time for all the jobs of a multirun.
                OmegaConf.register_new_resolver("now", datetime.now().strftime, replace=True)
                yield
        except InputError:
            raise
        except (HydraException, OmegaConfBaseException, ValueError, RecursionError) as error:
            raise _in_short(error, files) from None
        finally:
            Singleton._instances, BaseContainer._resolvers = outer


def _in_short(error: BaseException, files: ConfigFiles) -> InputError:
    cause = error.__cause__ or error
    if isinstance(error, RecursionError):
        return InputError(
            "A `defaults` list includes its own file. Rename it, or write sweep/NAME."
        )
    if isinstance(error, MissingConfigException):
        group, _, option = str(error.missing_cfg_file).rpartition("/")
        if options := files.options(group):
            return unknown(group or "config", option, sorted(options))
        return InputError(f"There is no config group {group}. Name its parent with --config-dir.")
    if isinstance(cause, ConfigAttributeError | ConfigKeyError) and cause.parent_node is not None:
        known = [key for key in cause.parent_node if key != "hydra"]
        if cause.full_key == cause.key:
            return _unknown_key(cause.key, known)
        owner = str(cause.full_key).rpartition(".")[0]
        if not known:
            return InputError(f"{owner} has no keys to override. Replace it whole.")
        error = unknown(f"key of {owner}", cause.key, known)
        return InputError(f"{error} To add a key, begin the override with +.")
    text = re.sub(r"\w+ (raised )?while resolving interpolation: ", "", str(cause))
    lines = [x.rstrip(".") for x in text.replace("Either remove", "Remove the").splitlines() if x]
    if key := getattr(cause, "full_key", None):
        return InputError(f"{key}: {lines[0]}.")
    return InputError(". ".join(lines[:2]).replace("adamphase_sweep", files.name) + ".")
