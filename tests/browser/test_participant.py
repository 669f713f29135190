import pytest
from django.db import OperationalError
from playwright.sync_api import expect

from participants.consent.documents import publish_consent
from participants.models import StepEvent
from participants.pages import timing
from studies.models import Reply, Respondent
from studies.trial_table.stored import trial_rows
from tests.browser.conftest import PHONE
from tests.support.builders import choice_item, link_of, make_study, number_item, sums, text_item
from tests.support.rules import set_rules


def press(page, name="Continue"):
    with page.expect_navigation():
        page.get_by_role("button", name=name, exact=True).click()


def begin(page, study):
    page.goto(link_of(study))
    page.get_by_label("I have read this").check()
    press(page)
    press(page, "Start")


def continue_offline_and_close(page):
    """The tab's requests fail to the end. Chromium's own offline mode ends just before a tab
    does, which lets a last retry through."""
    page.evaluate("() => { fetch = () => Promise.reject(new TypeError('Failed to fetch')); }")
    page.get_by_role("button", name="Continue").click()
    expect(page.locator("#status")).to_contain_text("No connection")
    page.close()
    assert stored() == []


def stored():
    return list(Reply.objects.order_by("pk").values_list("measure", "value"))


@pytest.mark.parametrize("scripts", [True, False], ids=["with-scripts", "without-scripts"])
def test_a_person_and_a_model_with_the_same_replies_leave_the_same_values(
    new_page, chat, command, scripts
):
    study = make_study([choice_item(), number_item(), text_item()])
    plan = {
        "capital": ("Rome", "35", "Withdraw"),
        "9 + 9": ("18", "100", "Keep"),
        "ocean": ("the Pacific", "0", "Keep"),
    }

    def replies_for(text):
        return next(replies for cue, replies in plan.items() if cue in text)

    page = new_page(java_script_enabled=scripts, **PHONE)
    begin(page, study)
    for number in (1, 2, 3):
        expect(page.get_by_role("heading", name=f"Question {number} of 3")).to_be_visible()
        answer, confidence, keep = replies_for(page.locator(".item").inner_text())
        if answer == "Rome":
            page.get_by_label("Rome").check()
        else:
            page.get_by_role("textbox").fill(answer)
        press(page)
        page.get_by_role("textbox").fill(confidence)
        press(page)
        page.get_by_role("radio", name=keep).check()
        press(page)
    person = Respondent.objects.get()
    expect(page.locator(".code")).to_have_text(person.name)
    assert person.completed_at

    def script(request):
        answer, confidence, keep = replies_for(request.everything)
        if "How confident" in request.last:
            return confidence
        if "KEEP" in request.last:
            return keep.upper()
        return f"ANSWER: {request.letter_of(answer) if answer == 'Rome' else answer}"

    chat.script = script
    command("run-model", "study", "--provider", "mock", "--model", "m")

    who = {"respondent": "", "kind": "", "cohort": ""}
    circumstances = {"rt_ms": None, "position": None, "option_order": ""}
    sides = {"human": {}, "model": {}}
    for row in trial_rows(study):
        assert row.rt_ms is not None
        sides[row.kind][row.item] = row.replace(**who, **circumstances)
    assert sides["human"] == sides["model"]
    assert {
        item: (row.answer, row.correct, row.confidence, row.keep)
        for item, row in sides["human"].items()
    } == {
        "france": ("C", False, 0.35, False),
        "sum": ("18", True, 1.0, True),
        "ocean": ("the Pacific", True, 0.0, True),
    }


def test_incident_12_confidence_has_no_preset_value_and_only_the_last_tap_counts(new_page):
    page = new_page(**PHONE)
    begin(page, make_study([number_item()]))
    page.get_by_role("textbox").fill("18")
    press(page)
    expect(page.get_by_role("textbox")).to_have_value("")
    expect(page.locator("[aria-pressed=true]")).to_have_count(0)
    page.get_by_role("button", name="Continue").click()
    assert stored() == [("answer", "18")]
    for value in ("20", "50", "30"):
        page.get_by_role("button", name=value, exact=True).tap()
    press(page)
    assert stored() == [("answer", "18"), ("confidence", "0.3")]


@pytest.mark.parametrize("scripts", [True, False], ids=["with-scripts", "without-scripts"])
def test_incident_4_reload_and_back_return_to_the_current_step(new_page, scripts):
    page = new_page(java_script_enabled=scripts)
    begin(page, make_study())
    order = page.locator(".choice span").all_text_contents()
    page.get_by_label("Paris").check()
    press(page)
    for move in (page.reload, page.go_back):
        move()
        expect(page.get_by_text("How confident are you")).to_be_visible()
        expect(page.locator(".locked")).to_contain_text("Paris")
        assert page.locator(".options span").all_text_contents() == order
    assert stored() == [("answer", "B")]


def test_incident_6_an_answer_from_an_old_tab_loses_to_the_first(new_page):
    page, study = new_page(), make_study()
    begin(page, study)
    old = page.context.new_page()
    old.goto(link_of(study))
    page.get_by_label("Rome").check()
    press(page)
    page.get_by_role("textbox").fill("10")
    press(page)
    old.get_by_label("Paris").check()
    press(old)
    expect(old.get_by_text("your first answer stands")).to_be_visible()
    assert stored() == [("answer", "C"), ("confidence", "0.1")]


def test_incident_1_an_answer_given_offline_is_kept_announced_and_stored_once(new_page):
    page = new_page(**PHONE)
    begin(page, make_study([number_item()]))
    page.get_by_role("textbox").fill("18")
    page.context.set_offline(True)
    page.get_by_role("button", name="Continue").dblclick()
    expect(page.locator("#status")).to_contain_text("No connection")
    page.wait_for_timeout(10_000)
    expect(page.locator("#status")).to_be_visible()
    assert stored() == []
    page.context.set_offline(False)
    expect(page.get_by_text("How confident are you")).to_be_visible()
    assert stored() == [("answer", "18")]
    reply = Reply.objects.get()
    assert reply.server_ms - reply.client_ms >= 10_000
    assert page.evaluate("localStorage.length") == 0


def test_an_answer_outlives_its_tab_and_a_lost_reply(new_page):
    page, study = new_page(), make_study([number_item()])
    begin(page, study)
    page.get_by_role("textbox").fill("18")
    continue_offline_and_close(page)
    page = page.context.new_page()
    page.goto(link_of(study))
    expect(page.get_by_text("How confident are you")).to_be_visible()

    def lose_the_reply(route):
        route.fetch()
        route.abort()

    page.route("**/join/**", lose_the_reply, times=1)
    page.get_by_role("textbox").fill("70")
    press(page)
    expect(page.get_by_text("Do you keep your answer")).to_be_visible()
    assert stored() == [("answer", "18"), ("confidence", "0.7")]


def test_incident_2_while_the_write_fails_the_page_says_so_and_shows_no_code(new_page, monkeypatch):
    def disk_full(trials):
        raise OperationalError("database or disk is full")

    page = new_page()
    begin(page, make_study(protocol="answer-only"))
    with monkeypatch.context() as patch:
        patch.setattr("studies.replies._finish", disk_full)
        page.get_by_label("Paris").check()
        page.get_by_role("button", name="Continue").click()
        expect(page.locator("#status")).to_contain_text("could not save")
        expect(page.locator(".code")).to_have_count(0)
        assert stored() == []
    expect(page.locator(".code")).to_be_visible()
    assert stored() == [("answer", "B")]


@pytest.mark.parametrize("confidence", ["0", "50"])
def test_the_keyboard_alone_is_enough(new_page, confidence):
    def keys(*names):
        with page.expect_navigation():
            for name in (*names, "Enter"):
                page.keyboard.press(name)

    page = new_page()
    page.goto(link_of(make_study()))
    keys("Tab", "Space", "Tab")
    page.wait_for_load_state()
    keys()
    keys(page.get_by_label("Paris").get_attribute("value").lower())
    expect(page.get_by_role("heading", name="Question 1 of 1")).to_be_focused()
    keys(*confidence)
    keys("2")
    assert stored() == [("answer", "B"), ("confidence", str(int(confidence) / 100)), ("keep", "0")]


def test_numbers_of_two_digits_tick_their_own_condition(new_page):
    item = choice_item(conditions=tuple(f"Fact {number}." for number in range(1, 13)))
    page = new_page()
    page.clock.install(time=0)
    page.clock.pause_at(3600)  # so that each digit follows the last at once
    begin(page, make_study([item], "conditions-used"))
    page.get_by_label("Paris").check()
    press(page)
    page.keyboard.type("10312")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    assert stored()[-1] == ("conditions", "3,10,12")


@pytest.mark.parametrize(("typed", "value"), [("", "0.8"), ("65", "0.65")])
def test_enter_goes_on_after_a_confidence_button(new_page, typed, value):
    page = new_page()
    begin(page, make_study())
    page.get_by_label("Paris").check()
    press(page)
    page.get_by_role("button", name="20", exact=True).click()
    page.get_by_role("button", name="80", exact=True).press("Enter")
    expect(page.get_by_role("textbox")).to_have_value("80")
    page.keyboard.type(typed)
    with page.expect_navigation():
        page.keyboard.press("Enter")
    assert stored()[-1] == ("confidence", value)


def test_an_answer_from_a_tab_left_open_waits_for_its_own_person(new_page):
    page, study = new_page(), make_study([number_item()])
    begin(page, study)
    other = page.context.new_page()
    other.goto(link_of(study) + "you/")
    code = other.locator(".secret").inner_text()
    press(other, "Sign out of this browser")
    begin(other, study)
    page.get_by_role("textbox").fill("18")
    press(page)
    expect(page.get_by_role("heading", name="That page was out of date")).to_be_visible()
    assert stored() == []
    page.get_by_role("textbox").fill(code)
    page.get_by_role("button", name="Continue").click()
    expect(page.get_by_text("How confident are you")).to_be_visible()
    assert Reply.objects.get().trial.respondent == Respondent.objects.earliest("pk")


def test_shortcuts_can_be_turned_off(new_page):
    page = new_page()
    begin(page, make_study())
    page.get_by_text("Instructions").click()
    page.get_by_label("Keyboard shortcuts").uncheck()
    page.reload()
    page.keyboard.press("a")
    expect(page.locator(".choice :checked")).to_have_count(0)


def test_incident_13_only_the_last_point_clicked_on_a_scale_is_exported(new_page):
    page, study = new_page(), make_study([text_item()], "self-report")
    begin(page, study)
    for point in "253":
        page.locator(f"[name=rating][value='{point}']").click()
    press(page)
    assert stored() == [("rating", "3")]
    assert [row.rating for row in trial_rows(study)] == [3]


def test_incident_14_the_enter_that_confirms_japanese_input_does_not_submit(new_page):
    page, posts = new_page(), []
    begin(page, make_study([text_item()]))
    page.on("request", lambda request: posts.append(request.method))
    page.get_by_role("textbox").focus()
    devtools = page.context.new_cdp_session(page)
    enter = {"type": "keyDown", "key": "Enter", "text": "\r"}
    devtools.send(
        "Input.imeSetComposition", {"text": "たい", "selectionStart": 2, "selectionEnd": 2}
    )
    devtools.send("Input.dispatchKeyEvent", enter | {"windowsVirtualKeyCode": 13})
    devtools.send("Input.insertText", {"text": "太平洋"})
    # Safari sends its Enter after the composition has ended.
    devtools.send("Input.dispatchKeyEvent", enter | {"windowsVirtualKeyCode": 229})
    expect(page.get_by_role("textbox")).to_be_enabled()
    assert posts == []
    with page.expect_navigation():
        page.keyboard.press("Enter")
    assert stored() == [("answer", "太平洋")]


def test_the_page_moves_on_when_time_is_up_and_counts_disclosed_events(new_page):
    study = set_rules(make_study(sums(2), "answer-only"), seconds_per_question=5)
    publish_consent(study, "You may stop.", records_events=True)
    page = new_page()
    begin(page, study)
    page.evaluate("dispatchEvent(new Event('blur')); document.dispatchEvent(new Event('paste'))")
    expect(page.get_by_role("heading", name="Time ran out")).to_be_visible()
    assert Reply.objects.get().status == "timed_out"
    assert dict(StepEvent.objects.values_list("kind", "count")) == {"left_tab": 1, "pasted": 1}


def test_under_a_time_limit_neither_an_offline_answer_nor_a_lost_page_costs_the_question(
    new_page, monkeypatch
):
    def an_hour_passes():
        now_ms = timing.now_ms
        monkeypatch.setattr(timing, "now_ms", lambda: now_ms() + 3_600_000)

    def lose_the_next_page(route):
        route.fetch()
        an_hour_passes()
        route.abort()

    # A request that ends as the hour passes would count as a delay in later tests too.
    monkeypatch.setattr(timing, "_delays", timing._Delays())
    study = set_rules(make_study(sums(3), "answer-only"), seconds_per_question=60)
    page = new_page(**PHONE)
    begin(page, study)
    page.get_by_role("textbox").fill("1")
    continue_offline_and_close(page)
    an_hour_passes()
    page = page.context.new_page()
    page.goto(link_of(study))
    for number in (2, 3):
        expect(page.get_by_role("heading", name=f"Question {number} of 3")).to_be_visible()
        assert int(page.locator("[data-seconds]").get_attribute("data-seconds")) == 60
        if number == 2:
            page.route("**/join/**", lose_the_next_page, times=1)
        page.get_by_role("textbox").fill(str(number))
        press(page)
    marks = [(row.answer, row.maybe_late) for row in trial_rows(study)]
    assert marks == [("1", True), ("2", None), ("3", True)]
    assert timing.SENDING_COOKIE not in [cookie["name"] for cookie in page.context.cookies()]


def test_typing_an_answer_and_opting_out_clear_each_other(new_page):
    page = new_page()
    begin(page, make_study([number_item()], "abstain"))
    page.get_by_role("textbox").fill("7")
    page.get_by_label("I don't know").check()
    expect(page.get_by_role("textbox")).to_have_value("")
    page.get_by_role("textbox").fill("18")
    expect(page.get_by_label("I don't know")).not_to_be_checked()
    press(page)
    assert stored() == [("answer", "18")]


def test_an_item_renders_maths_runs_no_markup_and_fits_a_narrow_phone(new_page):
    question = "Is $x^2$ worth $2 and $5? <script>document.title='ran'</script> " + "w" * 200
    page = new_page(viewport={"width": 320, "height": 600})
    begin(page, make_study([choice_item(question=question)]))
    expect(page.locator(".item math")).to_have_count(1)
    expect(page.locator(".item")).to_contain_text("worth $2 and $5? <script>")
    assert page.title() != "ran"
    assert page.evaluate("document.documentElement.scrollWidth") <= 320


def test_consent_takes_one_request_and_a_reload_shows_the_same_page(new_page):
    page, sent = new_page(), []
    page.goto(link_of(set_rules(make_study(), demographics="How old are you?")))
    page.on("request", lambda request: sent.append(request.method))
    page.get_by_label("I have read this").check()
    press(page)
    code = page.locator(".secret").inner_text()
    assert sent == ["POST"] and page.evaluate("localStorage.length") == 0
    page.reload()
    expect(page.locator(".secret")).to_have_text(code)
    assert sent.count("POST") == Respondent.objects.count() == 1


@pytest.mark.parametrize("lost", ["request", "reply", "body"])
def test_consent_that_gets_no_reply_enrols_one_person(new_page, lost):
    def lose_reply(route):
        cookies = page.context.cookies()
        response = None if lost == "request" else route.fetch()
        if lost == "body":
            return route.fulfill(response=response, body="<html>")
        page.context.add_cookies(cookies)
        route.abort()

    page = new_page()
    page.goto(link_of(set_rules(make_study(), demographics="How old are you?")))
    page.route("**/join/**", lose_reply, times=1)
    page.get_by_label("I have read this").check()
    press(page)
    expect(page.get_by_label("How old are you?")).to_be_visible()
    expect(page.locator(".secret")).to_be_visible()
    assert Respondent.objects.count() == 1


def test_consent_that_gets_no_reply_never_leads_into_another_persons_place(new_page):
    page, study = new_page(), make_study()
    page.goto(link_of(study))
    begin(page.context.new_page(), study)
    page.route("**/join/**", lambda route: route.abort(), times=1)
    page.get_by_label("I have read this").check()
    press(page)
    expect(page.get_by_label("Your private code, or the code")).to_be_visible()
    expect(page.locator("body")).to_have_attribute("data-owner", "")


def test_the_page_after_consent_names_the_language_that_another_tab_chose(new_page):
    page, link = new_page(), link_of(set_rules(make_study(), language="any"))
    page.goto(link)
    page.context.new_page().goto(f"{link}?language=ja")
    page.get_by_label("I have read this").check()
    press(page)
    expect(page.locator("footer")).to_contain_text("翻訳")
    expect(page.locator("html")).to_have_attribute("lang", "ja")


def test_a_refusal_stands_although_the_box_is_ticked(new_page):
    page = new_page()
    page.goto(link_of(make_study()))
    page.get_by_label("I have read this").check()
    press(page, "I do not agree")
    expect(page.get_by_role("heading", name="You have chosen not to take part")).to_be_visible()
    assert not Respondent.objects.exists()
