"""What a user does on any page."""

from playwright.sync_api import expect


def click(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def pick(page, label, option):
    page.get_by_role("combobox", name=label).first.click()
    page.keyboard.press("Control+a")
    page.keyboard.type(option)
    page.get_by_role("option", name=option, exact=True).click()


def download(page, name, folder):
    with page.expect_download() as started:
        click(page, name)
    started.value.save_as(folder / started.value.suggested_filename)
    return folder / started.value.suggested_filename


def go_to(page, title):
    page.locator(".st-key-navigation").get_by_role("link", name=title, exact=True).click()
    expect(page.locator(".st-key-current-page")).to_have_text(title)
