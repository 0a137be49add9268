import threading

from django.conf import settings

from apps.core import waiting


def test_waiting_ends_when_the_work_is_done():
    answers = iter([False, False, True, False])
    waiting.wait_until(lambda: next(answers), 30)
    assert list(answers) == [False]


def test_only_half_of_the_threads_may_wait():
    seats = settings.WEB_THREADS // 2
    seated, release = threading.Barrier(seats + 1), threading.Event()

    def slow():
        seated.wait()
        return release.wait()

    threads = [threading.Thread(target=waiting.wait_until, args=(slow, 30)) for _ in range(seats)]
    for thread in threads:
        thread.start()
    seated.wait()
    asked = []
    waiting.wait_until(lambda: not asked.append("when full"), 30)
    release.set()
    for thread in threads:
        thread.join()
    waiting.wait_until(lambda: not asked.append("when free"), 30)
    assert asked == ["when free"]
