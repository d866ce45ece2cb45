"""The upload of WARC files, for sites that were crawled already or that turn crawlers away."""

from collections.abc import Sequence
from typing import Any

import streamlit as st

from sitelens.core.service.lists import MAX_MEGABYTES
from sitelens.core.service.warcs import submit_uploads
from sitelens.pages import widgets


def render() -> None:
    with st.expander("Judge saved pages (WARC)", icon=":material/inventory_2:"):
        st.caption(
            "Every site in the files is judged from its saved pages, and none is contacted. If a "
            "site blocks crawlers, record some twenty of its articles in your own browser, for "
            "instance with ArchiveWeb.page, and upload the recording."
        )
        uploads = st.file_uploader(
            "WARC or WACZ files",
            accept_multiple_files=True,
            max_upload_size=MAX_MEGABYTES,
        )
        if st.button("Judge the saved sites", type="primary", disabled=not uploads):
            with widgets.showing_errors():
                widgets.go_to("job", job=_job_for(tuple(each.file_id for each in uploads), uploads))


@st.cache_resource(show_spinner="Finding the sites…", max_entries=20)
def _job_for(file_ids: tuple[str, ...], _uploads: Sequence[Any]) -> int:
    """Cached by the files' IDs, so that a double click makes one job."""
    return submit_uploads([(upload.name, upload.getvalue()) for upload in _uploads]).job_id
