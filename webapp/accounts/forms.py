"""Forms for creating accounts, passwords and API tokens."""

from django import forms
from django.contrib.auth.forms import PasswordChangeForm, UserCreationForm
from django.http import QueryDict
from django.utils.crypto import constant_time_compare

from webapp.accounts.models import ApiToken, User
from webapp.accounts.tokens import get_setup_code

PASSWORD_HELP_TEXT = "At least 10 characters."


class SignUpForm(UserCreationForm):
    """A new account's username and password."""

    class Meta:
        model = User
        fields = ["username"]
        help_texts = {"username": "Colleagues see this name. Letters, digits and @ . + - _ only."}

    def __init__(self, data: QueryDict | None = None, initial: dict[str, str] | None = None) -> None:
        super().__init__(data, initial=initial)
        self.fields["password1"].help_text = PASSWORD_HELP_TEXT
        self.fields["password2"].label = "Password again"
        self.fields["password2"].help_text = ""


class FirstOwnerForm(SignUpForm):
    """Sign-up of the first owner, which requires the code that the server printed."""

    code = forms.CharField(label="Setup code", help_text="It is in the link that FoodQC printed when it started.")

    def clean_code(self) -> str:
        if not constant_time_compare(self.cleaned_data["code"], get_setup_code()):
            raise forms.ValidationError("That is not the code. Open the link that FoodQC printed in its terminal.")
        return self.cleaned_data["code"]


class AccountPasswordForm(PasswordChangeForm):
    """Django's form without autofocus, because it shares the account page with another form."""

    def __init__(self, user: User, data: QueryDict | None) -> None:
        super().__init__(user, data)
        self.fields["old_password"].widget.attrs.pop("autofocus", None)
        self.fields["new_password1"].help_text = PASSWORD_HELP_TEXT


class TokenForm(forms.ModelForm):
    """The name of a new API token."""

    class Meta:
        model = ApiToken
        fields = ["name"]
        labels = {"name": "What will use it"}
