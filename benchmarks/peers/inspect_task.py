"""The same prompts as a task for inspect-ai."""

import os

from inspect_ai import Task, task
from inspect_ai.dataset import json_dataset
from inspect_ai.scorer import pattern
from inspect_ai.solver import generate


@task
def judge():
    dataset = json_dataset(os.environ["PROMPTS"])
    return Task(dataset=dataset, solver=generate(cache=True), scorer=pattern(r"\[\[([AB])\]\]"))
