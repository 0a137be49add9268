"""Labels in scripts other than Latin, read as the English keys that `detect/labels.py` knows."""

import re

from apps.redaction.normalize.scripts import GAP

_LABELS = {
    "password": "密码 密碼 口令 パスワード パスフレーズ 비밀번호 패스워드 รหัสผ่าน пароль",
    "token": "密钥 密鑰 秘钥 金鑰 私钥 令牌 トークン 秘密鍵 シークレット 토큰 โทเค็น токен",
    "key": "キー 키 คีย์ ключ",
    "pin": "安全码 安全碼 验证码 驗證碼 暗証番号 セキュリティコード 認証コード 보안코드 인증번호",
    "phone": "电话 電話 手机 手機 联系方式 传真 携帯 連絡先 전화 휴대폰 핸드폰 연락처"
    " โทร โทรศัพท์ เบอร์ тел телефон τηλ τηλέφωνο هاتف جوال تلفن טלפון",
    "card number": "卡号 卡號 银行卡 信用卡 カード番号 카드번호 เลขบัตรเครดิต",
    "account number": "银行账号 银行账户 銀行帳號 口座番号 계좌번호 เลขบัญชี",
    "national id": "身份证 身份證 身分證 护照 護照 驾驶证 マイナンバー 個人番号 旅券 パスポート 免許証"
    " 주민등록번호 주민번호 여권 บัตรประชาชน паспорт снилс",
    "dob": "生日 出生日期 生年月日 誕生日 생년월일 วันเกิด",
    "legal name": "姓名 氏名 성명 фио",
    "address": "地址 住址 住所 주소 ที่อยู่",
}
_ENGLISH = {word: key for key, words in _LABELS.items() for word in words.split()}
# After a label may come the word for "number", and then the word for "is".
_NUMBER = "号码|號碼|字號|号|號|番号|번호"
_IS = "是|为|為|改为|设为|设置为|は|が|を|는|은|คือ"
_LABEL = re.compile(
    rf"(?i)(?:(?<![а-яα-ω])(?P<word>{'|'.join(_ENGLISH)})\.?|(?<=[a-z])[ {GAP}]) ?(?:{_NUMBER})? ?(?:{_IS})?\Z"
)


def in_english(key: str) -> str:
    """`我的手机号是` as `我的 phone`, and `token 是` as `token`. Any other key comes back as it is."""
    return _LABEL.sub(lambda label: f" {_ENGLISH[word.lower()]}" if (word := label["word"]) else "", key)
