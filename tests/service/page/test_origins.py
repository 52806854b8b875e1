import pytest


def test_a_page_on_an_allowed_origin_can_upload_and_another_cannot(browser, serve):
    upload = """async (url) => {
        const tus = { "Tus-Resumable": "1.0.0", Authorization: "Bearer key" };
        const length = { ...tus, "Upload-Length": "3" };
        const made = await fetch(url, { method: "POST", headers: length });
        const bytes = { "Upload-Offset": "0", "Content-Type": "application/offset+octet-stream" };
        const place = new URL(made.headers.get("Location"), url);
        const patch = { method: "PATCH", headers: { ...tus, ...bytes }, body: "fee" };
        const sent = await fetch(place, patch);
        return sent.headers.get("Upload-Offset");
    }"""
    site, other = serve(), serve()
    api = serve(api_key="key", allowed_origins=site.url)
    with browser.new_page() as page:
        page.goto(f"{site.url}/healthz")
        assert page.evaluate(upload, f"{api.url}/v1/uploads") == "3"
        page.goto(f"{other.url}/healthz")
        with pytest.raises(Exception, match="Failed to fetch"):
            page.evaluate(upload, f"{api.url}/v1/uploads")
