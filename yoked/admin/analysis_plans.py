"""A study's analysis plan: draft it, then freeze it before the data comes in."""

from functools import partial

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from analysis.database.plans import answered, save_plan, saved_plan
from studies.models import Study
from studies.roles import Right
from yoked.admin.base import attempt, study_page, study_tool
from yoked.plan_form import PlanForm


@study_tool("analysis-plan", "Analysis plan")
def analysis_plan(request: HttpRequest, study: Study) -> HttpResponse:
    plan = saved_plan(study)
    form = PlanForm(request.POST if request.method == "POST" else None, instance=plan)
    if form.is_valid():
        freeze = "freeze" in request.POST
        done = "The plan is frozen." if freeze else "The draft is saved."
        attempt(request, partial(save_plan, form.instance, freeze=freeze), done)
        return redirect(request.path)
    may_change = Study.objects.for_user(request.user, Right.CHANGE).filter(pk=study.pk).exists()
    people, models = answered([study])
    context = {"form": form, "plan": plan, "people": people, "models": models}
    editable = may_change and not plan.frozen_at
    return study_page(
        request, study, "analysis_plan.html", title="Analysis plan", editable=editable, **context
    )
