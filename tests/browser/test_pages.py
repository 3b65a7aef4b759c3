from pathlib import Path

import pytest
from playwright.sync_api import expect

from jaxgames import agent, make, records, serve_analysis, serve_play
from jaxgames.evaluators import Hashed
from jaxgames.games import Gardner
from tests.games.test_chance import Race

ttt, perfect = make("tictactoe"), agent("alphabeta:depth=9")


def click(page, *cells):
    for cell in cells:
        page.locator(f'#cells .open[data-cell="{cell}"]').click()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def moves(page):
    return page.locator("#history li")


def test_a_person_plays_takes_back_reloads_resigns_and_starts_again(visit):
    page = visit(serve_play, ttt, perfect, seed=0)
    click(page, "a1")
    expect(moves(page)).to_have_text(["a1", "b2"])
    click(page, "b1")
    expect(moves(page)).to_have_text(["a1", "b2", "b1", "c1"])
    expect(page.locator("#line")).to_contain_text("a3")
    press(page, "Take back")
    expect(moves(page)).to_have_count(2)
    page.get_by_label("Show what").uncheck()
    expect(page.locator("#thoughts")).to_be_hidden()
    page.reload()
    expect(moves(page)).to_have_text(["a1", "b2"])
    expect(page.get_by_label("Show what")).not_to_be_checked()
    press(page, "Resign")
    expect(page.locator("#status")).to_have_text("You lose.")
    with page.expect_download() as download:
        page.get_by_text("Save the record").click()
    assert download.value.path().read_bytes() == Path("games/tictactoe-1.sgf").read_bytes()
    press(page, "New game as White")
    expect(page.locator("#about")).to_contain_text("tictactoe-2")
    first, second = records("games")
    assert (first.moves, first.result) == (((0, 0), (1, 4)), "W+R")
    assert (len(second.moves), second.white) == (1, "person")


@pytest.mark.slow
def test_the_keyboard_is_enough_in_a_narrow_window(visit):
    page = visit(serve_play, ttt, perfect, seed=0)
    page.set_viewport_size({"width": 320, "height": 600})
    expect(page.locator("#thoughts")).to_be_visible()
    for key in "Tab", "ArrowRight", "ArrowDown", "Enter":
        page.keyboard.press(key)
    expect(moves(page)).to_have_count(2)
    expect(page.locator(":focus")).to_have_attribute("aria-label", "b2 black")
    page.keyboard.press("Tab")
    page.keyboard.type("B2\n")
    expect(page.locator("#message")).to_have_text("b2 is occupied.")
    assert page.evaluate("document.documentElement.scrollWidth") <= 320


def test_an_analysis_steps_jumps_and_tries_moves_and_keeps_names_as_text(visit, tmp_path):
    hostile = "<img src=x onerror=alert(1)>"
    (tmp_path / "a.sgf").write_text(
        f"(;JG[tictactoe]PB[{hostile}]C[<b>{hostile}];B[aa];W[ba];B[bb];W[cc];B[ab];W[ac];B[cb])"
    )
    page = visit(serve_analysis, *records("a.sgf"), perfect)
    expect(page.locator("h1")).to_contain_text(hostile)
    expect(page.locator("#about")).to_have_text(f"<b>{hostile}")
    page.get_by_text("Move 2, b1, loses 1.00; better is b2").click()
    expect(page.locator("#status")).to_contain_text("After move 1.")
    assert page.locator("#graph polyline").first.get_attribute("points").count(",") == 8
    click(page, "b2")
    expect(page.locator("#status")).to_contain_text("After move 1, and then b2.")
    expect(page.locator("#value")).to_contain_text("0.00 for Black")
    for key in "ArrowLeft", "ArrowRight":
        page.locator("#back").press(key)
        expect(page.locator("#status")).to_contain_text(f"After move {1 + (key == 'ArrowRight')}.")
    expect(page.locator("#value")).to_have_text("+1.00 for Black")
    assert page.locator("img").count() == 1


class Promoting(Gardner):
    _START = "4k/P4/5/5/K4 w - - 0 1"


@pytest.mark.slow
def test_a_promotion_asks_for_its_piece(visit):
    page = visit(serve_play, Promoting(), agent("random"), seed=0)
    page.get_by_label("Show what").uncheck()
    click(page, "a4", "a5")
    expect(page.locator("#choices button")).to_have_count(4)
    press(page, "Rook")
    expect(moves(page).first).to_have_text("a4a5r")


@pytest.mark.slow
def test_the_swap_and_a_trees_visits(visit):
    searching = agent("puct:simulations=9", model=Hashed())
    page = visit(serve_play, make("hex:size=3,swap=true"), searching, colour="white")
    expect(page.locator("#table th")).to_have_text(["Move", "Policy", "Visits", "Value"])
    page.locator("#choices").get_by_text("swap").click()
    expect(moves(page).nth(1)).to_have_text("swap")


@pytest.mark.slow
def test_two_passes_end_a_game_of_go_with_a_count(visit):
    page = visit(serve_play, make("go:size=2,komi=0.5"), agent("alphabeta:depth=2"), seed=0)
    page.get_by_label("Show what").uncheck()
    while "You" not in page.locator("#status").inner_text().split():
        page.evaluate("[...choices.children].find((b) => b.textContent == 'pass')?.click()")
    expect(page.locator("#status")).to_contain_text("You lose by")


@pytest.mark.slow
def test_checkers_move_by_the_dice_from_the_persons_side(visit):
    page = visit(serve_play, make("backgammon"), agent("random"), colour="white", seed=1)
    page.get_by_label("Show what").uncheck()
    expect(page.locator("#status")).to_have_text("Your move.")
    before = moves(page).count()
    click(page, "8")
    target = page.locator("#cells .target").first.get_attribute("data-cell")
    click(page, target)
    expect(moves(page).nth(before)).to_have_text(f"8/{target}")


@pytest.mark.slow
def test_a_game_without_a_picture_is_text_with_a_button_for_each_move(visit):
    page = visit(serve_play, game := Race(), agent("random"), seed=0)
    expect(page.locator("#text")).to_have_text(game.picture(game.init()))
    name = page.locator("#choices button").first.inner_text()
    page.locator("#choices button").first.click()
    expect(moves(page).first).to_have_text(name)
