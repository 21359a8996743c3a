"""The one way in for the commands, the page and the Python API: each use case, with its rights and its transaction."""

from pipeline.app.changing import Changing
from pipeline.app.checking import Checking
from pipeline.app.learning import Learning
from pipeline.app.looking import Looking
from pipeline.app.moments import Moments
from pipeline.app.setting_up import SettingUp
from pipeline.app.sharing import Sharing
from pipeline.app.surveying import Surveying


class App(Looking, Surveying, Changing, Checking, Moments, Learning, Sharing, SettingUp):
    """Most callers use little of it, so a use case imports what is slow only when it is called."""
