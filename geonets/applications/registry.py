"""Every application, in the order in which their hooks run."""

from geonets.applications.boring_logs import BoringLogs
from geonets.applications.collapse import Collapse
from geonets.applications.spectra import Spectra
from geonets.models.application import Application, FitContext

APPLICATIONS: list[type[Application]] = [BoringLogs, Spectra, Collapse]


def fit_applications(context: FitContext) -> list[Application]:
    """Return the applications that apply to the model being trained."""
    return [application for application_class in APPLICATIONS if (application := application_class.fit(context))]
