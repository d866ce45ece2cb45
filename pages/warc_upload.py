"""The upload of WARC files, for sites that were crawled already or that turn crawlers away."""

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
            bar = st.empty()
            with widgets.showing_errors():
                try:
                    queued = submit_uploads(
                        [(upload.name, upload.getvalue()) for upload in uploads],
                        progress=lambda share: bar.progress(share, "Finding the sites…"),
                    )
                finally:
                    bar.empty()
                widgets.go_to("job", job=queued.job_id)
