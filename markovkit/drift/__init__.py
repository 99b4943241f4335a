"""Drift analysis: from a potential to a checked bound on the absorption time."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markovkit.drift.certificate import Certificate as Certificate
    from markovkit.drift.formulas import BETA as BETA
    from markovkit.drift.formulas import DELTA as DELTA
    from markovkit.drift.formulas import GAMMA as GAMMA
    from markovkit.drift.formulas import LENGTH as LENGTH
    from markovkit.drift.formulas import RunFormulas as RunFormulas
    from markovkit.drift.formulas import run_potential as run_potential
    from markovkit.drift.growth import GrowthCertificate as GrowthCertificate
    from markovkit.drift.growth import find_growth_certificate as find_growth_certificate
    from markovkit.drift.growth import load_certificate as load_certificate
    from markovkit.drift.lemmas import PAPER_WEIGHTS as PAPER_WEIGHTS
    from markovkit.drift.lemmas import WeightCheck as WeightCheck
    from markovkit.drift.lemmas import check_weights as check_weights
    from markovkit.drift.potentials import Drift as Drift
    from markovkit.drift.potentials import exact_drift as exact_drift
    from markovkit.drift.rings import Counterexample as Counterexample
    from markovkit.drift.stored import NoCertificateError as NoCertificateError
    from markovkit.drift.stored import Verdict as Verdict
    from markovkit.drift.synthesis import find_certificate as find_certificate
    from markovkit.drift.tables import Table as Table
    from markovkit.drift.tables import weight_tables as weight_tables
    from markovkit.drift.theorem import GrowthTheorem as GrowthTheorem
    from markovkit.drift.theorem import LowerTheorem as LowerTheorem
    from markovkit.drift.theorem import Theorem as Theorem
    from markovkit.drift.tuning import maximise_rate as maximise_rate
    from markovkit.drift.tuning import minimise_M as minimise_M

# Loaded on first use, so that checking a certificate imports neither SymPy nor an LP solver.
_NAMES = {
    "certificate": ("Certificate",),
    "formulas": ("BETA", "GAMMA", "DELTA", "LENGTH", "RunFormulas", "run_potential"),
    "growth": ("GrowthCertificate", "find_growth_certificate", "load_certificate"),
    "lemmas": ("PAPER_WEIGHTS", "WeightCheck", "check_weights"),
    "potentials": ("Drift", "exact_drift"),
    "rings": ("Counterexample",),
    "stored": ("NoCertificateError", "Verdict"),
    "synthesis": ("find_certificate",),
    "tables": ("Table", "weight_tables"),
    "theorem": ("GrowthTheorem", "LowerTheorem", "Theorem"),
    "tuning": ("maximise_rate", "minimise_M"),
}
_HOMES = {name: module for module, names in _NAMES.items() for name in names}

__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'markovkit.drift' has no attribute {name!r}")
    return getattr(import_module(f"markovkit.drift.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
