"""Typed pipelines over any IR. Tasks describe the flow, and a `PassManager` runs them."""

from .analyses import Analysis
from .context import Context
from .control import Loop, Switch
from .execution import Callbacks, Event
from .manager import PassManager
from .passes import Lowered, Lowering, Pass, Transform
from .preserved import Preserved
from .sequences import Group, Stages
from .signature import PipelineError, Signature
from .tasks import Flow, Step, Steps, Task
from .walkers import ForEachRegion, Walker

__all__ = [
    "Analysis",
    "Callbacks",
    "Context",
    "Event",
    "Flow",
    "ForEachRegion",
    "Group",
    "Loop",
    "Lowered",
    "Lowering",
    "Pass",
    "PassManager",
    "PipelineError",
    "Preserved",
    "Signature",
    "Stages",
    "Step",
    "Steps",
    "Switch",
    "Task",
    "Transform",
    "Walker",
]
