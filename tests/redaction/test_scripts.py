"""Values in and beside scripts other than Latin. Names are the tagger's part, so these texts hold none."""

import json

import pytest

from apps.redaction.policy import Profile
from tests.redaction.helpers import fake, redacted, shown

VALUES = [
    ("sk_live_" + fake(24), "SECRET"),
    ("ghp_" + fake(36), "SECRET"),
    ("AKIA" + fake(16, "ABCDEFGHJKLMNP234567"), "SECRET"),
    ("marta.okafor@fernmail.org", "EMAIL"),
    ("4111 1111 1111 1111", "CARD"),
    ("4111111111111111", "CARD"),
    ("212-555-0147", "PHONE"),
    ("(212) 555-0147", "PHONE"),
    ("+44 20 7946 0958", "PHONE"),
    ("DE89370400440532013000", "IBAN"),
    ("536-90-4399", "NATIONAL_ID"),
    ("11010519491231002X", "NATIONAL_ID"),
    ("93.184.216.34", "IP"),
    ("2606:2800:220:1:248:1893:25c8:1946", "IP"),
]
SENTENCES = [
    "退款没有到账请使用§核对订单金额",
    "こちらの§を使ってください",
    "여기에서§을 사용하세요",
    "กรุณาใช้§ในการยืนยัน",
]


def full_width(text):
    return "".join("\u3000" if c == " " else chr(ord(c) + 0xFEE0) for c in text)


@pytest.mark.parametrize("sentence", SENTENCES)
@pytest.mark.parametrize(("value", "kind"), VALUES)
def test_a_value_that_touches_unspaced_text_is_hidden_and_the_text_stays(sentence, value, kind):
    assert shown(sentence.replace("§", value)) == sentence.replace("§", f"<{kind}>")


@pytest.mark.parametrize(("value", "kind"), VALUES)
def test_a_full_width_value_has_the_placeholder_of_the_plain_one(value, kind):
    wide, plain = redacted(f"ｕｓｅ {full_width(value)} ｎｏｗ", value)
    assert plain.startswith(f"<{kind}_")
    assert wide == f"ｕｓｅ {plain} ｎｏｗ"


@pytest.mark.parametrize("zero", "٠۰०০๐𝟎")
def test_the_digits_of_other_scripts_are_digits(zero):
    digits = str.maketrans("0123456789", "".join(chr(ord(zero) + n) for n in range(10)))
    assert shown("card 4111 1111 1111 1111, or 212-555-0147".translate(digits)) == "card <CARD>, or <PHONE>"


@pytest.mark.parametrize(
    ("text", "value", "kind"),
    [
        ("电话§，谢谢", "13800138000", "PHONE"),
        ("我的手机号是§。", "138 0013 8000", "PHONE"),
        ("联系电话：§（工作日）", "010-65529988", "PHONE"),
        ("有问题请打§找客服", "13912345678", "PHONE"),
        ("電話番号は§です", "０９０ー１２３４ー５６７８", "PHONE"),
        ("연락처 §로 주세요", "010-2345-6789", "PHONE"),
        ("เบอร์โทร§ค่ะ", "0812345678", "PHONE"),
        ("тел: §", "8 916 123 45 67", "PHONE"),
        ("هاتف: §", "٠٥٠١٢٣٤٥٦٧", "PHONE"),
        ("编号,电话\n7,§", "65529988", "PHONE"),
        ("地址：§，请尽快发货", "北京市朝阳区建国路88号", "ADDRESS"),
        ("call §", "212\u2011555\u20110147", "PHONE"),
        ("pay with §", "4111\xa01111\xa01111\xa01111", "CARD"),
        ("银行卡号§已冻结", "6222021234567890123", "CARD"),
        ("护照号码§已过期", "E12345678", "NATIONAL_ID"),
        ("マイナンバーは§です", "1234 5678 9018", "NATIONAL_ID"),
        ("出生日期：§", "1984-03-03", "BIRTH_DATE"),
        ("数据库密码是§请不要外传", "hunter2x", "SECRET"),
        ("密码：§（请保密）", "hunter2x", "SECRET"),
        ("设置password=§然后重启服务", "hunter2x", "SECRET"),
        ("我的token是§，请检查", fake(20), "SECRET"),
        ("APIキーは§です", fake(24), "SECRET"),
        ("비밀번호는 §입니다", "hunter2x", "SECRET"),
        ("postgres://app:§@db/orders", "口袋abc123", "SECRET"),
        ("password=§", "我的密码123", "SECRET"),
        ("请写信给§.谢谢", "marta@fernmail.org", "EMAIL"),
        ("收件:§", "用户@例子.中国", "EMAIL"),
        ("文件在/home/§/notes里", "tnovak", "USERNAME"),
    ],
)
def test_labels_in_other_scripts(text, value, kind):
    assert shown(text.replace("§", value)) == text.replace("§", f"<{kind}>")


def test_a_label_in_cyrillic():
    assert shown("Пароль: hunter2x", profile=Profile.SECRETS) == "Пароль: <SECRET>"


def test_keys_in_other_scripts():
    value = {"手机号": "13800138000", "密码": "hunter2", "收货地址": "北京市朝阳区建国路88号", "数量": "13"}
    expected = {"手机号": "<PHONE>", "密码": "<SECRET>", "收货地址": "<ADDRESS>", "数量": "13"}
    assert shown(value) == json.loads(shown(json.dumps(value))) == expected


@pytest.mark.parametrize(
    "text",
    [
        "订单号13800138000已发货",
        "这款手机销量12000000台，售价１２９９元",
        "密码：不能为空",
        "地址：第3行有错误",
        "密码 bcrypt 加密后保存",
        "token过期了请在30分钟后重试",
        "时间戳1700000000000已记录",
        "Cafe\u0301 ｍｅｎｕ x² ①",
    ],
)
def test_other_text_stays_as_it_was_written(text):
    assert redacted(text) == text
